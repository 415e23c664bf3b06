"""COCO datasets, their splits and their exports."""
