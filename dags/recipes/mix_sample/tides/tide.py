"""The height of the tide between two turns."""

import math


def height(low: float, high: float, hours_since_low: float, hours_to_high: float = 6.2) -> float:
    """The water rises slowly at first, fastest in the middle, and slowly again."""
    phase = math.pi * hours_since_low / hours_to_high
    return low + (high - low) * (1 - math.cos(phase)) / 2
