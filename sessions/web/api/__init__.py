"""The HTTP API. docs/ci.md describes it."""
