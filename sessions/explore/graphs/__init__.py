"""A session as a graph of screens, and two of them laid over each other."""
