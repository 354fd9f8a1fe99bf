"""What a model charges. Prices change too often to be built in, so they are options of the SPEC."""

from collections.abc import Mapping
from dataclasses import dataclass

from earmark.errors import InputError
from earmark.spec import Spec


@dataclass(frozen=True, slots=True)
class Prices:
    """For a million tokens each, in any one currency."""

    input: float
    output: float
    audio: float

    def cost(self, usage: Mapping[str, float]) -> float:
        """Audio tokens are a part of the input tokens, and reasoning tokens a part of the output."""
        audio = usage.get("audio_tokens", 0)
        text = max(0, usage.get("input_tokens", 0) - audio)
        return (text * self.input + audio * self.audio + usage.get("output_tokens", 0) * self.output) / 1e6


def read_prices(spec: Spec) -> Prices | None:
    price_in, price_out, price_audio = (spec.number(f"price_{kind}") for kind in ("in", "out", "audio"))
    if price_in is None and price_out is None and price_audio is None:
        return None
    if price_in is None or price_out is None:
        raise InputError(f"{spec}: give both price_in and price_out, each for a million tokens.")
    return Prices(price_in, price_out, price_in if price_audio is None else price_audio)
