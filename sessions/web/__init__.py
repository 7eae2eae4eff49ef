"""Views and websocket consumers."""
