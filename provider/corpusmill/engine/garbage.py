"""How often a job's processes look for cycles of garbage."""

import gc


def collect_garbage_seldom() -> None:
    """A job's processes are short-lived, and at Python's usual pace the collector takes a fifth of their imports."""
    gc.set_threshold(100_000)
