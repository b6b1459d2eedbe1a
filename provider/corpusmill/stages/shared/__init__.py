"""What several stages need: the entries of manifests, and the code that reads and writes their files."""
