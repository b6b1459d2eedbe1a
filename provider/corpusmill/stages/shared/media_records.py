"""Records whose text is only the caption of a picture or a clip, so that it says nothing about their being copies."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

HAS_MEDIA = "has media"
"""The name of a column that marks them. It has a space, so that no signal can have the same."""
HAS_CLIP, MEDIA_DIGEST, THUMBNAILS = MEDIA_COLUMNS = "has clip", "media digest", "media thumbnails"
"""The columns of an ingested shard's side file `media`. The digest is that of the bytes of all pictures and clips."""


def has_media(table: pa.Table) -> NDArray[np.bool_]:
    if HAS_MEDIA not in table.column_names:
        return np.zeros(len(table), np.bool_)
    return np.asarray(table[HAS_MEDIA].fill_null(False))
