"""A recording and its replays as one zip file. docs/exporting.md describes the format."""
