"""Decoding settings on the way into `generate`, and token counts on the way out."""

from collections.abc import Collection, Sequence
from typing import Any

from earmark.types import Decoding, Finish

# Checkpoints ship beams, penalties and cut-offs of their own, which a stated temperature replaces.
_PLAIN = {
    "num_beams": 1,
    "num_return_sequences": 1,
    "min_length": 0,
    "repetition_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    "penalty_alpha": None,
    "top_k": 0,
    "top_p": 1.0,
    "min_p": None,
    "typical_p": 1.0,
}


def samples(network: Any, decoding: Decoding) -> bool:
    if decoding.temperature is None:
        return bool(network.can_generate() and network.generation_config.do_sample)
    return decoding.temperature > 0


def search_options(decoding: Decoding) -> dict[str, Any]:
    if decoding.temperature is None:
        return {}
    if decoding.temperature == 0:
        return {**_PLAIN, "do_sample": False}
    return {**_PLAIN, "do_sample": True, "temperature": float(decoding.temperature)}


def stop_tokens(network: Any, tokenizer: Any) -> list[int]:
    """The model's and the tokenizer's, since either may lack the one that ends a turn."""
    own = network.generation_config.eos_token_id
    tokens = {*(own if isinstance(own, list) else [own]), tokenizer.eos_token_id}
    return sorted(tokens - {None})


def until_stop(tokens: Sequence[int], stops: Collection[int]) -> tuple[Sequence[int], int, Finish]:
    """One row's reply, how many tokens it took (the stop included, the padding not), and why it ended."""
    for position, token in enumerate(tokens):
        if token in stops:
            return tokens[:position], position + 1, "stop"
    return tokens, len(tokens), "length"
