"""Bit rates as people write them: `6k`, `3.2k` or `3200`."""

import re
from collections.abc import Sequence

from earmark.errors import InputError
from earmark.spec import Spec


def read_bit_rate(spec: Spec, text: str, allowed: Sequence[int]) -> int:
    """In bit/s. Encoders quietly swap a rate that they lack for another, so any other is refused."""
    written = re.fullmatch(r"(\d{1,7}(?:\.\d+)?)(k?)", text, re.IGNORECASE)
    bit_rate = round(float(written[1]) * (1000 if written[2] else 1)) if written else 0
    if bit_rate not in allowed:
        fault = f'"{text}" is not a bit rate that it has' if text else "the bit rate is missing"
        raise InputError(f"{spec}: {fault}. Give {_describe(allowed)}.")
    return bit_rate


def _describe(allowed: Sequence[int]) -> str:
    if isinstance(allowed, range):
        return f"one from {allowed[0] / 1000:g}k to {allowed[-1] / 1000:g}k"
    return "one of " + ", ".join(f"{bit_rate / 1000:g}k" for bit_rate in allowed)
