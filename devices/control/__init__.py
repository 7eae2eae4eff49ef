"""Screen, input and hierarchy channels; settling; cleaning."""
