"""The Gopher, C4 and FineWeb signals."""
