"""Drives Android devices. Knows nothing of sessions."""
