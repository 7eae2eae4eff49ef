"""A Python file of the user's own as a strategy: see docs/scripts.md."""
