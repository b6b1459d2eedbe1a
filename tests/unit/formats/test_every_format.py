import gzip
import io
import json
import random

import pyarrow as pa
import pytest

from corpusmill.errors import StorageError, UserError
from corpusmill.formats.readers import reader_for
from corpusmill.formats.records import BATCH_BYTES, MAX_TEXT_BYTES, Extent, Source
from tests.support.data import prose
from tests.unit.formats.samples import WRITERS, Read, as_arrow, as_parquet

TEXTS = [f'Número {n}, "quoted";\tand\n\n{prose(n, 20)}' for n in range(100)]
FILES = {name: write(TEXTS) for name, write in WRITERS.items()}
every_format = pytest.mark.parametrize("name", WRITERS)


@every_format
def test_odd_texts_come_through_unchanged(name):
    texts = ["", " ", "007", "null", "a\n\nb\n", '"', "a\0b", "日本語。" * 5000]
    assert Read(name.upper(), WRITERS[name](texts)).texts == texts


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.wet"])
@pytest.mark.parametrize(("suffix", "codec"), [(".gz", "gzip"), (".ZST", "zstd")])
def test_a_packed_file_is_read_whole(name, suffix, codec):
    assert Read(name + suffix, pa.compress(FILES[name], codec, asbytes=True), parts=4).texts == TEXTS


@every_format
def test_a_bad_byte_costs_its_own_record(name):
    read = Read(name, WRITERS[name]([*TEXTS[:4], "caf\udcff", *TEXTS[5:]]))
    assert (read.texts, read.errors) == (TEXTS[:4] + TEXTS[5:], [(5, "invalid_utf8")])


@pytest.mark.parametrize("name", ["a.csv", "a.arrow", "a.parquet", "a.wet"])
def test_a_text_may_fill_the_limit_and_no_more(name):
    read = Read(name, WRITERS[name](["x" * MAX_TEXT_BYTES, "y" * (MAX_TEXT_BYTES + 1), "z"]))
    assert (list(map(len, read.texts)), read.errors) == ([MAX_TEXT_BYTES, 1], [(2, "too_large")])


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.csv.gz", "b.wet.gz", "a.wet.gz", "a.wet", "a.arrow", "a.feather"])
def test_a_file_cut_short_gives_all_before_the_cut(name):
    whole = FILES.get(name) or gzip.compress(FILES[f"a{name[1:-3]}"], 0)
    read = Read(name, whole[: len(whole) * 56 // 100], parts=3)
    assert len(read.texts) >= 50
    assert (read.texts, read.errors) == (TEXTS[: len(read.texts)], [(len(read.texts) + 1, "truncated_file")])


@every_format
def test_a_divided_file_gives_the_same_rows(name):
    read = Read(name, FILES[name], parts=5)
    assert len(read.extents) == 5
    assert [(row["position"], row["text"]) for row in read.rows] == list(enumerate(TEXTS, 1))


LONG = ["x" * (1 << 18)] * 64
WIDE = pa.table({"text": LONG})
LONG_ROWS = {
    **{name: lambda name=name: WRITERS[name](LONG) for name in ("a.jsonl", "a.csv", "a.wet")},
    "one_batch.arrow": lambda: as_arrow(WIDE, rows=None),
    "dictionary.arrow": lambda: as_arrow(pa.table({"text": WIDE["text"].dictionary_encode()}), rows=None),
    "dictionary.parquet": lambda: as_parquet(WIDE),
    "long_field.arrow": lambda: as_arrow(pa.table({"text": ["x"] * len(LONG), "html": LONG}), rows=None),
}


@pytest.mark.parametrize("name", LONG_ROWS)
def test_batches_are_capped_by_bytes(name):
    read = Read(name, LONG_ROWS[name]())
    assert len(read.rows) == len(LONG)
    assert max(batch.table.nbytes for batch in read.batches) < 1.2 * BATCH_BYTES


def test_parquet_does_not_unpack_a_dictionary_all_at_once():
    content, reader = as_parquet(pa.concat_tables([WIDE] * 4)), reader_for("a.parquet")
    layout, before = (
        reader.survey(io.BytesIO(content), "a", len(content), None, None).layout,
        pa.total_allocated_bytes(),
    )
    held = [pa.total_allocated_bytes() - before for _ in reader.read(io.BytesIO(content), "a", layout, Extent())]
    assert max(held) < 8 * BATCH_BYTES


class Flaky(io.BytesIO):
    """Fails once, after so many reads."""

    def __init__(self, content, reads=-1):
        super().__init__(content)
        self.reads, self.delivered = reads, 0

    def readinto(self, buffer):
        self.reads -= 1
        if self.reads == -1:
            raise OSError("connection reset")
        self.delivered += (count := super().readinto(memoryview(buffer)[:3000]))
        return count


OTHER_FILES = {"a.csv.gz": gzip.compress(FILES["a.csv"]), "a.txt": b"x" * 9000, "a.html.gz": gzip.compress(b"<p>x")}


@pytest.mark.parametrize("name", FILES | OTHER_FILES)
def test_a_storage_fault_at_any_read_is_raised_as_one(name):
    content, reader = (FILES | OTHER_FILES)[name], reader_for(name)

    def use(storage):
        def file():
            storage.seek(0)
            return io.BufferedReader(Source(storage, name))

        layout = reader.survey(file(), name, len(content), None, None).layout
        for extent in reader.divide(file(), name, len(content), layout, 2):
            list(reader.read(file(), name, layout, extent))

    use(sound := Flaky(content))
    for reads in range(-sound.reads - 1):
        with pytest.raises(StorageError, match="connection reset"):
            use(Flaky(content, reads))


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "a.parquet"])
def test_a_survey_reads_only_the_head(name):
    storage = Flaky(content := WRITERS[name](TEXTS * 20))
    reader_for(name).survey(io.BufferedReader(Source(storage, name)), name, len(content), None, None)
    assert storage.delivered < len(content) / 8


@every_format
def test_damage_anywhere_gives_error_rows_or_a_message(name):
    generator, noticed = random.Random(name), 0
    for _ in range(25):
        content = bytearray(FILES[name])
        start = generator.randrange(len(content))
        content[start : start + 40] = generator.randbytes(40)
        try:
            read = Read(name, bytes(content), parts=2)
        except UserError:
            continue
        assert read.errors or len(read.rows) + len(read.dropped) == len(TEXTS)
        noticed += bool(read.errors)
    assert noticed


@pytest.mark.parametrize("opening", ["[", '{"k":'])
def test_json_may_nest_to_the_limit_and_no_further(opening):
    def line(depth):
        value = opening * (depth - 1) + "1" + {"[": "]"}.get(opening, "}") * (depth - 1)
        return f'{{"text": {json.dumps(text)}, "m": {value}}}\n'

    text = '\\"[{' * 600 + "\\"
    read = Read("a.jsonl", (line(512) + line(513) + line(2)).encode())
    assert (read.texts, read.errors) == ([text, text], [(2, "too_deep")])
