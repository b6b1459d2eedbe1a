"""Private: the command line."""
