"""The extractors on labelled pages, and the training of our own."""
