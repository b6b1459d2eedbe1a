"""Compares two descriptions of an interface, and lists what would break a user of the older one.

A description maps the path of each item, such as `python > corpusmill.run > workers`, to facts about it.
"""

STEP = " > "
_LOWER_BOUNDS, _UPPER_BOUNDS = ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")


def path(*steps):
    return STEP.join(steps)


def _is_among(item, items):
    """`string=redact` is one value of a type, which the whole type covers."""
    kind = item.partition("=")[0]
    return item in items or kind in items or (kind == "integer" and "number" in items)


def _changes(then, now):
    if now.get("required") and not then.get("required"):
        yield "is now required"
    for fact, old in then.items():
        if fact == "has":
            yield from (f"has lost {item}" for item in old if not _is_among(item, now.get(fact, ())))
        elif fact not in ("required", *_LOWER_BOUNDS, *_UPPER_BOUNDS) and (fact not in now or now[fact] != old):
            yield f"had the {fact} {old!r}, and now {repr(now[fact]) if fact in now else 'has none'}"
    for bounds, widest in ((_LOWER_BOUNDS, min), (_UPPER_BOUNDS, max)):
        for bound in set(bounds) & set(now):
            if bound not in then or widest(then[bound], now[bound]) != now[bound]:
                yield f"has the narrower {bound} {now[bound]}"


def breaks(released, today):
    found = [f"{item} is gone" for item in released if item not in today]
    for item, now in today.items():
        if item in released:
            found += [f"{item} {change}" for change in _changes(released[item], now)]
        elif now.get("required") and item.rpartition(STEP)[0] in released:
            found.append(f"{item} is new and required")
    return found
