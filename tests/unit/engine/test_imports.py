import subprocess
import sys

from corpusmill.text.warm_up import warm_up


def heavy_imports(code):
    heavy = {"airflow", "ray", "numba", "datasketch", "sklearn", "spacy", "scipy.linalg"}
    report = f"import sys; print(*sorted({heavy} & set(sys.modules)))"
    return subprocess.check_output([sys.executable, "-c", f"{code}\n{report}"], text=True).split()


def test_a_job_imports_nothing_heavy_until_a_piece_needs_it():
    assert heavy_imports("import corpusmill.engine.job, corpusmill.stages.publish.run, corpusmill.text.tokenizer") == []


def test_a_warmed_up_install_derives_no_model_again():
    warm_up()
    assert heavy_imports("from corpusmill.text.warm_up import warm_up; warm_up()") == ["numba"]


def test_the_tab_needs_no_data_library():
    code = "import sys, corpusmill_plugin.routes; print({'numpy', 'pyarrow', 'ray', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")
