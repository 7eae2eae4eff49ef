"""Large apps made from a seed, on which to measure explorers."""
