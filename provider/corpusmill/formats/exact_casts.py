"""Whether a cast keeps every value. Arrow's own check lets some round, and lets bytes pass for text."""

import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.formats.leaves import chunks, leaf_types, leaves

_FAMILIES = (
    (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
    (pa.types.is_string, pa.types.is_large_string),
    (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary),
    (pa.types.is_timestamp,),
    (pa.types.is_date,),
    (pa.types.is_time,),
    (pa.types.is_duration,),
)


def _are_related(source: pa.DataType, target: pa.DataType) -> bool:
    is_same_zone = getattr(source, "tz", None) == getattr(target, "tz", None)
    return is_same_zone and any(
        all(any(is_member(kind) for is_member in family) for kind in (source, target)) for family in _FAMILIES
    )


def _changed_leaves(source: pa.DataType, target: pa.DataType) -> list[tuple[pa.DataType, pa.DataType | None]]:
    targets = dict(leaf_types(target))
    return [
        (kind, targets.get(path)) for path, kind in leaf_types(source) if kind not in (pa.null(), targets.get(path))
    ]


def can_cast(source: pa.DataType, target: pa.DataType) -> bool:
    """Whether numbers stay numbers, text stays text, and so on, at every depth."""
    try:
        pa.nulls(0, source).cast(target)
    except pa.ArrowException:
        return False
    return all(new is not None and _are_related(old, new) for old, new in _changed_leaves(source, target))


def may_change_values(source: pa.DataType, target: pa.DataType) -> bool:
    return bool(_changed_leaves(source, target))


def _leaf_fits(leaf: pa.Array, kind: pa.DataType) -> bool:
    if pa.types.is_decimal(leaf.type) and pa.types.is_floating(kind):
        # 0.1 would come back from a double as it went in, but Python compares the two exactly.
        return bool(leaf.cast(kind).to_pylist() == leaf.to_pylist())
    if pa.types.is_floating(leaf.type):
        return bool(pa.types.is_floating(kind) and kind.bit_width >= leaf.type.bit_width)
    return not pc.any(pc.not_equal(leaf.cast(kind).cast(leaf.type), leaf)).as_py()


def fits(column: pa.ChunkedArray | pa.Array, kind: pa.DataType) -> bool:
    """For a type that the column's `can_cast` to."""
    targets = dict(leaf_types(kind))
    try:
        return all(
            leaf.type in (pa.null(), targets.get(path)) or _leaf_fits(leaf, targets[path])
            for chunk in chunks(column)
            for path, leaf in leaves(chunk)
        )
    except pa.ArrowException:
        return False
