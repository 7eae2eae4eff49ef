"""Linked clones of an android-x86 VM."""
