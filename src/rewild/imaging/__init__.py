"""Image operations: morphology, color, crops, textures and drawing."""
