"""Motion capture formats: C3D, TRC and 3DDogs text files."""
