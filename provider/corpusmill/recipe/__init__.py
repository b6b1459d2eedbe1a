"""Private: the recipe's models, its presets and the stage graph."""
