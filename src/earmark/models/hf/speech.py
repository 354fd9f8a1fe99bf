"""Speech recognisers. Whisper has its own way through long audio; the others get it in pieces."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from earmark.errors import InputError, ItemError
from earmark.heap import trim_heap
from earmark.models.hf.checkpoint import LoadPlan
from earmark.models.hf.engine import Engine, search_options, stop_tokens, until_stop
from earmark.models.hf.shortcuts import rows_may_leave, search_greedily, shortcuts
from earmark.models.pieces import LONGEST_PIECE_S, Samples, split_at_pauses
from earmark.types import Audio, Reply, Request

# Start, language, task and "no timestamps" share the decoder's positions with the transcript.
_PROMPT_TOKENS = 4
_TOKENS_PER_PIECE = 448


class WhisperEngine(Engine):
    def __init__(self, plan: LoadPlan) -> None:
        super().__init__(plan)
        settings = self.network.generation_config
        self._multilingual = getattr(settings, "is_multilingual", False)
        tokens = settings.lang_to_id if self._multilingual else ["<|en|>"]
        self._languages = {token.strip("<|>") for token in tokens}
        if plan.language and _language_code(plan.language) not in self._languages:
            raise InputError(
                f'{plan.name} does not know the language "{plan.language}". '
                f"Use one of: {', '.join(sorted(self._languages))}."
            )

    def batch_key(self, request: Request) -> Hashable:
        # One long clip would switch its whole batch to decoding with timestamps.
        return None if self._is_long(request) else self._language(request) is None

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        first = requests[0]
        self.refuse_reasoning(first)
        # Clip by clip, since a spectrum on its way to mel bins takes ten times their memory.
        clips = [self._features(request) for request in requests]
        features = {name: torch.cat([clip.pop(name) for clip in clips]) for name in list(clips[0])}
        options = search_options(first.decoding)
        if len(requests) > 1 and rows_may_leave(self.network.generation_config, options):
            options["custom_generate"] = search_greedily
        if self._multilingual:
            options["task"] = "transcribe"
        if self._language(first):
            options["language"] = [self._language(request) for request in requests]
        room = self.network.config.max_target_positions - _PROMPT_TOKENS
        trim_heap()
        with shortcuts(self.network):
            output = self.network.generate(
                **self.on_device(features),
                **options,
                max_new_tokens=min(first.decoding.max_tokens or room, room),
                return_timestamps=self._is_long(first),
                return_segments=True,
            )
        return [self._reply(*row) for row in zip(output["sequences"], output["segments"], strict=True)]

    def _features(self, request: Request) -> Any:
        return self.processor.feature_extractor(
            [_only_clip(request).samples],
            sampling_rate=self.plan.accepts.rate_hz,
            padding="longest" if self._is_long(request) else "max_length",
            truncation=False,
            return_attention_mask=True,
            return_tensors="pt",
        )

    def _reply(self, tokens: Any, segments: Sequence[dict[str, Any]]) -> Reply:
        tokenizer = self.processor.tokenizer
        stops = stop_tokens(self.network, tokenizer)
        # The segments of one 30 s window share its raw output; the first says where the prompt ends.
        windows = {id(part["result"]): part["result"][part["idxs"][0] :] for part in reversed(segments)}
        ends = [until_stop(window.tolist(), stops) for window in windows.values()]
        return Reply(
            tokenizer.decode(tokens, skip_special_tokens=True).strip(),
            "length" if any(finish == "length" for _, _, finish in ends) else "stop",
            {"output_tokens": sum(count for _, count, _ in ends)},
        )

    def _is_long(self, request: Request) -> bool:
        return bool(len(_only_clip(request).samples) > self.processor.feature_extractor.n_samples)

    def _language(self, request: Request) -> str | None:
        """None leaves it to Whisper to detect the language."""
        code = _language_code(self.plan.language or request.language or "")
        return code if self._multilingual and code in self._languages else None


class CtcEngine(Engine):
    def batch_key(self, request: Request) -> Hashable:
        return None if _only_clip(request).duration_s > LONGEST_PIECE_S else ()

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        self.refuse_reasoning(requests[0])
        clips = [split_at_pauses(_only_clip(request)) for request in requests]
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
        return [_join([self._transcribe(piece, request) for piece in split_at_pauses(_only_clip(request))])]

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


def _only_clip(request: Request) -> Audio:
    if len(request.audio) != 1:
        raise ItemError(f"A speech recogniser takes one clip, and this item has {len(request.audio)}.")
    return request.audio[0]


def _language_code(language: str) -> str:
    """`en` for `en`, `en-US`, `en_us` or `English`."""
    name = re.split("[-_]", language.lower())[0]
    return TO_LANGUAGE_CODE.get(name, name)


def _join(pieces: Sequence[Reply]) -> Reply:
    return Reply(
        " ".join(piece.text for piece in pieces if piece.text),
        "length" if any(piece.finish == "length" for piece in pieces) else "stop",
        {key: sum(piece.usage[key] for piece in pieces) for key in pieces[0].usage},
    )
