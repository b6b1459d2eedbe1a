"""The largest run that is measured, and the estimates that follow from it."""
