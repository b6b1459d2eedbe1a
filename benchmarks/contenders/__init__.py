"""One module for each tool. Each runs in that tool's own environment, so it imports nothing of the others."""
