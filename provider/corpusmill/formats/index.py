"""A data set's dedup index: Parquet files of `id`, `digest` and `signature`, and a manifest that lists them."""

FOLDER = "index"
MANIFEST = f"{FOLDER}/_manifest.json"
SETTINGS = {
    "digest": "xxh3_128",
    "scheme": "affine32",
    "seed": 1,
    "permutations": 112,
    "shingle_words": 5,
    # Raised whenever a text's words or their hashes change.
    "shingles_version": 1,
}
"""What two data sets must share to be compared. Bands follow from signatures, so the threshold is free."""
