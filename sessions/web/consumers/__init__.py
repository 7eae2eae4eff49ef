"""The two websockets of a running session. Pictures have their own, so they delay no input."""
