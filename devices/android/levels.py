"""The API level at which each thing that we rely on first appears."""

OLDEST = 19
SPLIT_APKS = 21
EXEC_SERVICE = 21  # earlier, a pty mangles binary output
LOGCAT_TAIL = 21  # `-T`, and the crash buffer
SETTINGS_DELETE = 23
RESOLVE_ACTIVITY = 24
DRAG_AND_DROP = 26
WM_ROTATION = 29
FOCUS_IN_DISPLAYS = 29
ROTATION_IN_DISPLAYS = 30
WM_ROTATION_RENAMED = 31
LOW_TARGET_BLOCK = 34
