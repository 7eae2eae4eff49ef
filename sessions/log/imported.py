"""Why an imported screen has no hierarchy. Part of the stored format, as replays go by it."""

NO_WIDGETS = "The imported files do not describe this screen's widgets."
NO_SIZE = "The imported files give neither this screen's widgets nor its size."
