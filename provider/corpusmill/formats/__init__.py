"""Private: readers and writers."""
