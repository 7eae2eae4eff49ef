"""The sample notes app, with its seeded faults."""
