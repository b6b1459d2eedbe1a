import os

import pytest


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(monkeypatch):
    """Only a power cut could tell, and it is a fifth of these tests' time."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
