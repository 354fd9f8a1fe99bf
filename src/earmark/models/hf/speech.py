"""Speech recognisers other than Whisper. They get long audio in pieces."""

from collections.abc import Hashable, Sequence
from typing import Any

from earmark.models.hf.clips import LONGEST_PIECE_S, Samples, only_clip, split_at_pauses
from earmark.models.hf.decoding import search_options, stop_tokens, until_stop
from earmark.models.hf.engine import Engine
from earmark.types import Reply, Request

_TOKENS_PER_PIECE = 448


def _join(pieces: Sequence[Reply]) -> Reply:
    return Reply(
        " ".join(piece.text for piece in pieces if piece.text),
        "length" if any(piece.finish == "length" for piece in pieces) else "stop",
        {key: sum(piece.usage[key] for piece in pieces) for key in pieces[0].usage},
    )


class CtcEngine(Engine):
    def batch_key(self, request: Request) -> Hashable:
        return None if only_clip(request).duration_s > LONGEST_PIECE_S else ()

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
