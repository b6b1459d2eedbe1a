"""Private: what a published data set says about itself."""
