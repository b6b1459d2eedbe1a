"""All that a team can add, in one run on a real Ray, from wheels that are installed outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from tests.support.commands import command
from tests.support.data import ARTICLES, ROOT, Dataset, write_jsonl

PACKAGE = ROOT / "examples" / "readability"
JARGON = "Interoperability necessitates standardized organizational methodologies."
FOOTER = "\nAll rights are reserved."


@pytest.mark.thorough
def test_a_package_beside_the_wheel_adds_a_stage_that_works_with_all_else(state, tmp_path, language_model):
    assert sum(len(file.read_text().splitlines()) for file in PACKAGE.glob("*.*")) < 20
    for source in (ROOT, PACKAGE):
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=source, check=True
        )
    for wheel in tmp_path.glob("*.whl"):
        zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    texts = {
        "kept": "The cafÃ© on the hill is open to all of the people in the town." + FOOTER,
        "jargon": JARGON + FOOTER,
        "german": ARTICLES["de-1"],
        "quoting": "So tell me, who wrote Hamlet?",
        "spam": "Buy now",
    }
    write_jsonl(
        tmp_path / "a.jsonl", [{"id": id, "text": text, "url": f"//{id}.example"} for id, text in texts.items()]
    )
    write_jsonl(tmp_path / "quiz.jsonl", [{"question": "Who wrote Hamlet?"}])
    (tmp_path / "one.sh").write_text('cd "$1"; for f in *; do sed \'s/^{/{"one": 1, /\' "$f" >"$2/$f"; done')
    recipe = {
        "input": "a.jsonl",
        "output": "out",
        **dict.fromkeys(["dedup", "language", "quality", "pii", "toxicity", "tokenize"], False),
        "block": {"sites": "spam.example"},
        "repair": True,
        "boilerplate": {"min_documents": 2},
        "decontaminate": {"benchmarks": "quiz.jsonl"},
        "stages": [{"use": "readability", "settings": {"letters": 12}}],
        "containers": {"one": {"command": ["sh", "one.sh"], "format": "jsonl", "signals": "one"}},
        "classifiers": {"english": {"model": str(language_model), "label": "eng_Latn"}},
        "filter": {"long_word_fraction": {"max": 0.5}, "english_score": {"min": 0.5}},
        "report": {"examples": False},
    }
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = command("corpusmill", "run", "recipe.yaml", "--direct", "--workers", 1, cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr

    dataset = Dataset(tmp_path / "out")
    assert dataset.reasons == {
        "spam": "blocked_domain",
        "quoting": "contaminated",
        "jargon": "long_word_fraction_above_max",
        "german": "english_score_below_min",
    }
    [kept] = dataset.rows("documents")
    assert (kept["text"], kept["one"]) == ("The café on the hill is open to all of the people in the town.", 1)
    page = (dataset.path / "report.html").read_text()
    assert 'data-signal="long_word_fraction"' in page
    assert "long_word_fraction above 0.5" in page
