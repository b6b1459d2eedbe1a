"""A data set's dedup index: Parquet files of `id`, `digest` and `signature`, and a manifest that lists them."""

FOLDER = "index"
MANIFEST = f"{FOLDER}/_manifest.json"
PERMUTATIONS = 112
SETTINGS = {
    "digest": "xxh3_128",
    "scheme": "affine32",
    "seed": 1,
    "permutations": PERMUTATIONS,
    "shingle_words": 5,
    # Raised whenever a text's words or their hashes change. Version 1 folded nothing, and had no signs.
    "shingles_version": 2,
}
"""What two data sets must share to be compared. Bands follow from signatures, so the threshold is free."""
