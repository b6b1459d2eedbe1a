"""Accuracy and speed of `dedup.images` and `dedup.videos`."""
