"""Finds personal data: RE2 proposes short windows in linear time, and Presidio judges them."""
