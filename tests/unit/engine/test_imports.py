import subprocess
import sys
from pathlib import Path

import pytest

from corpusmill.engine.protocol import Request
from corpusmill.runtime.manifests import FOLDER
from corpusmill.text.warm_up import warm_up


def heavy_imports(code, *others):
    heavy = {"airflow", "ray", "numba", "datasketch", "sklearn", "spacy", "scipy.linalg", *others}
    report = f"import sys; print(*sorted({heavy} & set(sys.modules)))"
    return subprocess.check_output([sys.executable, "-c", f"{code}\n{report}"], text=True).split()


def test_a_job_imports_nothing_heavy_until_a_piece_needs_it():
    assert heavy_imports("import corpusmill.engine.job, corpusmill.stages.publish.run, corpusmill.text.tokenizer") == []


def test_a_warmed_up_install_derives_no_model_again():
    warm_up()
    of_the_compiler = "numba.np.polynomial.polynomial_core"
    assert heavy_imports("from corpusmill.text.warm_up import warm_up; warm_up()", of_the_compiler) == ["numba"]


def test_the_command_imports_no_data_library_or_http_client():
    assert heavy_imports("import corpusmill.cli.main", "numpy", "pyarrow", "httpx", "urllib3") == []


@pytest.mark.parametrize(
    ("settings", "is_rerun", "expected"),
    [({}, False, ["numba"]), ({}, True, []), ({"stages": "absent_module:f"}, True, ["pandas"])],
)
def test_a_small_job_loads_only_what_its_workers_will_need(mill, settings, is_rerun, expected):
    recipe = mill.recipe(language=True, **settings)
    if is_rerun:
        Path(recipe.work_location, FOLDER).mkdir(parents=True)
    argument = Request(["plan"], "run", recipe.to_dict()).encoded()
    code = f"from corpusmill.engine.before_forking import *; load_what_workers_share({argument!r})"
    assert heavy_imports(code, "pandas") == expected


def test_the_tab_needs_no_data_library():
    code = "import sys, corpusmill_plugin.routes; print({'numpy', 'pyarrow', 'ray', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")
