import os
import shutil
import tempfile
from collections import Counter

import pytest
from hypothesis import settings

from tests.support.data import ARTICLES
from tests.support.gate import Gate
from tests.support.inline import Mill

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    # Before Airflow is imported. The name is short because Ray's sockets go below it.
    scratch = tempfile.mkdtemp(prefix="cm", dir="/tmp")
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    os.environ["AIRFLOW_HOME"] = f"{scratch}/airflow"
    os.environ["CORPUSMILL_STATE_DIR"] = f"{scratch}/s"


def pytest_collection_modifyitems(items):
    # A shared server takes processor time even while idle, so the tests that need one come last.
    items.sort(key=lambda item: ("airflow" in item.fixturenames, "running_ray" in item.fixturenames))


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", ())
    for reason, count in Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped).items():
        terminalreporter.write_line(f"LEFT OUT, {count} of these tests: {reason}", yellow=True)


def pytest_make_parametrize_id(val, argname):
    # Compressed bytes hold the time of day, and parallel workers must agree on the names of tests.
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


@pytest.fixture
def own_model_cache(tmp_path, monkeypatch):
    """So that nothing exported or quantized is left from another test."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HOME", str(tmp_path / "hf-home"))


@pytest.fixture
def mill(tmp_path):
    return Mill(tmp_path)


@pytest.fixture(scope="session")
def train_fasttext(tmp_path_factory):
    def train(examples, quantize=None, **options):
        import fasttext

        folder = tmp_path_factory.mktemp("fasttext")
        lines = [f"__label__{label} {' '.join(text.split())}\n" for label, text in examples]
        (folder / "train.txt").write_text("".join(lines * 20), encoding="utf-8")
        # fastText initializes a tenth of its matrix for each thread, and leaves the rest as malloc gave it.
        options = {"dim": 10, "epoch": 50, "lr": 1, "thread": 12, "verbose": 0} | options
        model = fasttext.train_supervised(str(folder / "train.txt"), **options)
        if quantize is not None:
            model.quantize(**quantize)
        model.save_model(str(folder / "model.bin"))
        return folder / "model.bin"

    return train


@pytest.fixture(scope="session")
def language_model(train_fasttext):
    labels = {"en": "eng_Latn", "de": "deu_Latn"}
    return train_fasttext([(labels[id[:2]], text) for id, text in ARTICLES.items() if id[:2] in labels])
