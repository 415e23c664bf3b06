"""File input and output: videos, images, tables and atomic writes."""
