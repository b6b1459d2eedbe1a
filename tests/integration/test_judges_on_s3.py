"""The larger models, with their files and the work folder on an object store."""

from tests.support.data import Dataset, write_jsonl
from tests.support.tiny_models import (
    ARPA,
    COPYING_EXPORT,
    stand_in_exporter,
    unexported,
    write_tagger,
    write_toxicity_model,
)


def test_models_are_exported_from_a_bucket_and_read_from_one(mill, bucket, own_model_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_EXPORT_PYTHON", stand_in_exporter(tmp_path, COPYING_EXPORT))
    (folder := tmp_path / "models").mkdir()
    unexported(write_tagger(folder / "ner"))
    write_toxicity_model(folder / "judge")
    (folder / "tiny.arpa").write_text(ARPA)
    models = bucket.upload(folder, "models")
    write_jsonl(mill.input / "a.jsonl", ["Ann Lee has the cat", "You clown."])
    mill.curate(
        work=f"{bucket.url}/work",
        pii={"names": {"model": f"{models}/ner"}},
        toxicity={"model": f"{models}/judge"},
        perplexity={"model": f"{models}/tiny.arpa"},
    )
    [kept] = Dataset(mill.output).rows("documents")
    assert (kept["text"], round(kept["perplexity"])) == ("<PERSON> has the cat", 91)
