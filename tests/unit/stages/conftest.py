import sys

import pytest

from tests.support.own_stages import Code


@pytest.fixture
def code(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield (code := Code(tmp_path / "code"))
    code.forget()
