"""Imitations of the servers that `app_process` runs from a jar."""
