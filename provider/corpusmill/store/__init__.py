"""Private: storage, and the fingerprinted pieces of work kept in it."""
