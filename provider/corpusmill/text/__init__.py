"""Private: pure functions of Arrow text."""
