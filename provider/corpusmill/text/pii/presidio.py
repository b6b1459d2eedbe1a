"""Presidio's recognizers, used one by one. Its engine would download a spaCy model, and none of these needs one."""

from functools import cache
from typing import Any


@cache
def _recognizers() -> dict[str, Any]:
    # Importing Presidio takes over a second, which a shard without a candidate never pays.
    from presidio_analyzer import Pattern
    from presidio_analyzer import predefined_recognizers as stock
    from tldextract import TLDExtract

    # The stock recognizer would fetch the public suffix list. This reads the copy that ships with tldextract.
    split_host = TLDExtract(suffix_list_urls=(), cache_dir=None)

    class OfflineEmailRecognizer(stock.EmailRecognizer):
        def validate_result(self, pattern_text: str) -> bool:
            return bool(split_host(pattern_text).fqdn)

    return {
        "EMAIL_ADDRESS": OfflineEmailRecognizer(),
        # The stock pattern misses cards of 12 or 19 digits and those that start with 2.
        "CREDIT_CARD": stock.CreditCardRecognizer(patterns=[Pattern("window", r"^[\d -]+$", 0.3)]),
        "IBAN_CODE": stock.IbanRecognizer(),
        "US_SSN": stock.UsSsnRecognizer(),
        "IP_ADDRESS": stock.IpRecognizer(),
    }


@cache
def _phone_recognizer(region: str, strict: bool) -> Any:
    from presidio_analyzer.predefined_recognizers import PhoneRecognizer

    return PhoneRecognizer(supported_regions=(region,), leniency=int(strict))


def recognize(entity: str, window: str) -> tuple[int, int] | None:
    """The longest span of `window` that Presidio takes for `entity`."""
    spans = [(found.start, found.end) for found in _recognizers()[entity].analyze(window, [entity], None)]
    return max(spans, key=lambda span: span[1] - span[0], default=None)


def is_phone_number(window: str, regions: tuple[str, ...], *, strict: bool) -> bool:
    """Whether all of `window` is a number in one of the regions: assigned if `strict`, else of a likely length."""
    return any(
        found.end == len(window) and found.start <= 1
        for region in regions
        for found in _phone_recognizer(region, strict).analyze(window, ["PHONE_NUMBER"], None)
    )
