"""From the characters on a PDF's pages to its text in reading order."""
