"""Downloads, converts and records the model weights that the other stages need."""
