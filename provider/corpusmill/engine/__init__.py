"""Private: runs stages on Ray."""
