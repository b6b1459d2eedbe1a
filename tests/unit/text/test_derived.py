import runpy

import pytest

MODULE = """
import numpy as np
from corpusmill.text.derived import derived

calls = []

@derived("numpy")
def arrays():
    calls.append(1)
    return tuple(np.arange(n) * {factor} for n in range(12))
"""


def load(file, factor):
    file.write_text(MODULE.format(factor=factor))
    module = runpy.run_path(file)
    return module["arrays"]()[11][1], len(module["calls"])


def test_arrays_are_derived_once_until_their_source_changes(tmp_path):
    assert [load(tmp_path / "a.py", factor) for factor in (2, 2, 3)] == [(2, 1), (2, 0), (3, 1)]


@pytest.mark.parametrize(("left", "zeros"), [(0, 0), (3, 0), (100, 0), (0, 4096)])
def test_a_file_that_a_power_cut_spoilt_is_made_again(tmp_path, left, zeros):
    load(tmp_path / "a.py", 2)
    (stored,) = tmp_path.glob("__pycache__/*.npz")
    stored.write_bytes(stored.read_bytes()[:left] + bytes(zeros))
    assert [load(tmp_path / "a.py", 2) for _ in range(2)] == [(2, 1), (2, 0)]


def test_they_are_derived_each_time_where_nothing_can_be_written(tmp_path):
    (tmp_path / "__pycache__").touch()
    assert [load(tmp_path / "a.py", 2) for _ in range(2)] == [(2, 1), (2, 1)]


def test_a_read_only_install_keeps_them_in_the_kernels_folder(tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache" / "kernels"))
    assert [load(tmp_path / "a.py", 2) for _ in range(2)] == [(2, 1), (2, 0)]
