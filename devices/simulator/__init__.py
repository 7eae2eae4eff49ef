"""A device that speaks adbd. Only its provider and tests import it."""
