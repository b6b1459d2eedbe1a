"""Runs that meet a fault at a random moment, and what a rerun makes of them."""
