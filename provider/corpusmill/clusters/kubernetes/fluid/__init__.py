"""Caching the input near the pods, with Fluid."""
