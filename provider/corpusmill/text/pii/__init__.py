"""Finds personal data: RE2 proposes short windows in linear time, and a judge for each kind decides."""
