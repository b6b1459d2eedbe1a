import pyarrow as pa
import pyarrow.compute as pc

from corpusmill import stage


@stage(signals=["long_word_fraction"])
def readability(batch: pa.RecordBatch, letters: int = 7) -> dict[str, pa.Array]:
    words, long = (pc.count_substring_regex(batch["text"], rf"\pL{{{least},}}") for least in (1, letters))
    return {"long_word_fraction": pc.divide(long.cast(pa.float64()), words)}
