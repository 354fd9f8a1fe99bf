"""The arithmetic of Whisper's `generate`, in an order that takes less time and memory.

The network's own layers, weights and logits processors still do the work, at their own precision. Sums are
rounded in another order, as they are by another batch size.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.whisper.modeling_whisper import WhisperAttention, WhisperEncoder

# Under these settings `generate` keeps something for each row from step to step, so no row may leave.
_KEPT_BY_ROW = ("condition_on_prev_tokens", "no_speech_threshold", "logprob_threshold", "guidance_scale")


@contextmanager
def shortcuts(network: Any) -> Iterator[None]:
    """They are taken back afterwards, since the network may be the user's own, and in training."""
    encoder, on_cpu = network.get_encoder(), network.device.type == "cpu"
    with ExitStack() as undo:

        def replace_forward(module: Any, forward: Callable[..., Any]) -> None:
            module.forward = forward
            undo.callback(delattr, module, "forward")

        if _is_plain(encoder, WhisperEncoder):
            replace_forward(encoder, _Encoder(encoder.forward, clip_by_clip=on_cpu))
            # The convolutions leave their output transposed, and each layer would copy it twice to read it.
            undo.enter_context(encoder.layers[0].register_forward_pre_hook(_make_contiguous))
        if on_cpu and network.dtype == torch.float32:
            for attention in (layer.encoder_attn for layer in network.get_decoder().layers):
                if _is_plain(attention, WhisperAttention) and all(
                    _is_plain(layer, torch.nn.Linear) for layer in (attention.k_proj, attention.v_proj)
                ):
                    replace_forward(attention, partial(_attend_to_encoder, attention))
            if _is_plain(head := network.get_output_embeddings(), torch.nn.Linear):
                replace_forward(head, partial(_logits, head))
        yield


def _is_plain(module: torch.nn.Module, kind: type[torch.nn.Module]) -> bool:
    """Whether it computes just what its kind does. A subclass, an adapter, a hook or quantising may not."""
    is_altered = "forward" in vars(module) or module._forward_hooks or module._forward_pre_hooks
    weights = module.parameters(recurse=False)
    return type(module) is kind and not is_altered and all(type(w) is torch.nn.Parameter for w in weights)


def _make_contiguous(_layer: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return inputs[0].contiguous(), *inputs[1:]


class _Encoder:
    """Remembers its last answer, since detecting the language and transcribing ask the same of it.

    One clip's 1,500 positions keep a CPU busy, so there a batch would only multiply the memory.
    """

    def __init__(self, forward: Callable[..., Any], *, clip_by_clip: bool) -> None:
        self._forward, self._clip_by_clip = forward, clip_by_clip
        self._last: tuple[torch.Tensor, Any] | None = None

    def __call__(self, input_features: torch.Tensor, **_options: Any) -> BaseModelOutput:
        if self._last is None or not torch.equal(self._last[0], input_features):
            self._last = input_features, self._encode(input_features)
        return BaseModelOutput(last_hidden_state=self._last[1])

    def _encode(self, features: torch.Tensor) -> Any:
        if not self._clip_by_clip:
            return self._forward(features)[0]
        encoded = self._forward(features[:1])[0].repeat(len(features), 1, 1)
        for row in range(1, len(features)):
            encoded[row] = self._forward(features[row : row + 1])[0]
        return encoded


def _attend_to_encoder(
    attention: Any, hidden_states: torch.Tensor, key_value_states: torch.Tensor, **_options: Any
) -> tuple[torch.Tensor, None]:
    """Cross-attention that makes no keys or values: q(EK)' is (qK')E', and p(EV) is (pE)V.

    Keys and values for 1,500 positions take 18 MB a clip in whisper-tiny and 490 MB in whisper-large, and
    are read at every step. Each step costs more this way, but a window has too few to repay making them.
    """
    (rows, tokens, width), heads = hidden_states.shape, attention.num_heads
    to_keys, to_values = (
        layer.weight.view(heads, -1, width) for layer in (attention.k_proj, attention.v_proj)
    )
    queries = attention.q_proj(hidden_states).view(rows, tokens, heads, -1)
    queries = torch.einsum("rthd,hdw->rthw", queries, to_keys).reshape(rows, 1, tokens * heads, width)
    encoded = key_value_states[:, None]
    heard = torch.nn.functional.scaled_dot_product_attention(
        queries, encoded, encoded, scale=attention.scaling
    )
    values = torch.einsum("rthw,hdw->rthd", heard.reshape(rows, tokens, heads, width), to_values)
    # The attention weights sum to one, so the bias passes through whole. The keys have none.
    return attention.out_proj(values.flatten(2) + attention.v_proj.bias), None


def _logits(head: torch.nn.Linear, states: torch.Tensor) -> torch.Tensor:
    """For a few rows and a whole vocabulary, MKL is twice as fast with the weights on the left."""
    logits = (head.weight @ states.flatten(0, -2).T).T.reshape(*states.shape[:-1], -1)
    return logits if head.bias is None else logits + head.bias


def rows_may_leave(settings: Any, options: dict[str, Any]) -> bool:
    """Whether `search_greedily` can stand in, given a checkpoint's settings and those that replace them."""
    is_greedy = not options.get("do_sample") and (options.get("num_beams") or settings.num_beams or 1) == 1
    return is_greedy and all(getattr(settings, name, None) is None for name in _KEPT_BY_ROW)


def search_greedily(
    model: Any,
    input_ids: torch.Tensor,
    logits_processor: Any,
    stopping_criteria: Any,
    generation_config: Any,
    **inputs: Any,
) -> torch.Tensor:
    """A `custom_generate` in which a row that has ended leaves the batch.

    transformers decodes every row until the last has ended, so one that repeats itself up to the limit
    makes the whole batch ten times as long.
    """
    tokens, encoded, cache = input_ids, inputs["encoder_outputs"][0], None
    rows, unread = list(range(len(tokens))), tokens
    ended: dict[int, torch.Tensor] = {}
    while rows:
        output = model(decoder_input_ids=unread, encoder_outputs=(encoded,), cache=cache, use_cache=True)
        scores = logits_processor(tokens, output.logits[:, -1].to(tokens.device, torch.float32).contiguous())
        tokens, cache = torch.cat([tokens, scores.argmax(-1, keepdim=True)], dim=-1), output.cache
        has_ended = stopping_criteria(tokens, None).tolist()
        if any(has_ended):
            ended |= {row: tokens[place] for place, row in enumerate(rows) if has_ended[place]}
            left = [place for place in range(len(rows)) if not has_ended[place]]
            rows, tokens, encoded = [rows[place] for place in left], tokens[left], encoded[left]
            cache.batch_select_indices(torch.tensor(left, dtype=torch.long))
        unread = tokens[:, -1:]
    return torch.nn.utils.rnn.pad_sequence(
        [ended[row] for row in sorted(ended)], batch_first=True, padding_value=generation_config.pad_token_id
    )
