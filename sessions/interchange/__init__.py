"""Takes sessions to other installations and other tools, and brings them in."""
