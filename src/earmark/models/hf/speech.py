"""Speech recognisers other than Whisper. They get long audio in pieces."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import ItemError
from earmark.models.hf.decoding import search_options, stop_tokens, until_stop
from earmark.models.hf.engine import Engine
from earmark.types import Audio, Reply, Request

Samples = NDArray[np.float32]

_LONGEST_PIECE_S = 30
_PAUSE_SEARCH_S = 10
_PAUSE_S = 0.2
_SHORTEST_PIECE_S = 0.1  # the convolutions of an encoder fail on less
_TOKENS_PER_PIECE = 448


def only_clip(request: Request) -> Audio:
    if len(request.audio) != 1:
        raise ItemError(f"A speech recogniser takes one clip, and this item has {len(request.audio)}.")
    return request.audio[0]


def split_at_pauses(audio: Audio) -> list[Samples]:
    """Cut into pieces of at most 30 s, each time at the quietest moment of the last ten."""
    longest, search = _LONGEST_PIECE_S * audio.rate_hz, _PAUSE_SEARCH_S * audio.rate_hz
    pause = round(_PAUSE_S * audio.rate_hz)
    pieces, rest = [], audio.samples
    while len(rest) > longest:
        energy = np.cumsum(np.square(rest[longest - search : longest], dtype=np.float64))
        cut = longest - search + int(np.argmin(energy[pause:] - energy[:-pause])) + pause // 2
        pieces.append(rest[:cut])
        rest = rest[cut:]
    shortfall = max(0, round(_SHORTEST_PIECE_S * audio.rate_hz) - len(rest))
    return [*pieces, np.pad(rest, (0, shortfall))]


def _join(pieces: Sequence[Reply]) -> Reply:
    return Reply(
        " ".join(piece.text for piece in pieces if piece.text),
        "length" if any(piece.finish == "length" for piece in pieces) else "stop",
        {key: sum(piece.usage[key] for piece in pieces) for key in pieces[0].usage},
    )


class CtcEngine(Engine):
    def batch_key(self, request: Request) -> Hashable:
        return None if only_clip(request).duration_s > _LONGEST_PIECE_S else ()

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        self.refuse_reasoning(requests[0])
        clips = [split_at_pauses(only_clip(request)) for request in requests]
        if len(clips) == 1:
            return [_join([self._transcribe([piece])[0] for piece in clips[0]])]
        return self._transcribe([whole for (whole,) in clips])

    def _transcribe(self, pieces: list[Samples]) -> list[Reply]:
        padding: dict[str, Any] = {"padding": True, "return_attention_mask": True} if len(pieces) > 1 else {}
        features = self.processor.feature_extractor(
            pieces, sampling_rate=self.plan.accepts.rate_hz, return_tensors="pt", **padding
        )
        rows = list(self.network(**self.on_device(features)).logits.argmax(-1))
        if padding:
            lengths = self.network._get_feat_extract_output_lengths(features["attention_mask"].sum(-1))
            rows = [row[:length] for row, length in zip(rows, lengths, strict=True)]
        return [Reply(self.processor.tokenizer.decode(row).strip()) for row in rows]


class Seq2SeqSpeechEngine(Engine):
    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        (request,) = requests
        self.refuse_reasoning(request)
        return [_join([self._transcribe(piece, request) for piece in split_at_pauses(only_clip(request))])]

    def _transcribe(self, piece: Samples, request: Request) -> Reply:
        features = self.processor.feature_extractor(
            piece, sampling_rate=self.plan.accepts.rate_hz, return_tensors="pt"
        )
        room = (self.network.generation_config.max_length or _TOKENS_PER_PIECE) - 1
        (output,) = self.network.generate(
            **self.on_device(features),
            **search_options(request.decoding),
            max_new_tokens=request.decoding.max_tokens or room,
        )
        tokenizer = self.processor.tokenizer
        tokens, count, finish = until_stop(output[1:].tolist(), stop_tokens(self.network, tokenizer))
        return Reply(
            tokenizer.decode(tokens, skip_special_tokens=True).strip(), finish, {"output_tokens": count}
        )
