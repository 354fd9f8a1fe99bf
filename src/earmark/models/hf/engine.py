"""What every loaded model shares: batching, seeding, decoding and memory."""

import gc
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import torch
import transformers

from earmark.errors import BatchTooLargeError, InputError
from earmark.heap import trim_heap
from earmark.models.hf.checkpoint import LoadPlan
from earmark.models.hf.loading import load_network, load_part, quiet
from earmark.types import Decoding, Finish, Reply, Request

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


class Engine(ABC):
    def __init__(self, plan: LoadPlan) -> None:
        self.plan = plan
        if plan.held:
            self.network, self.processor = plan.held
            return
        # The processor comes first: it fails in a second, and the weights may take minutes.
        self.processor = self.load_processor()
        self.network = load_network(plan)

    def load_processor(self) -> Any:
        return load_part(transformers.AutoProcessor, self.plan)

    @abstractmethod
    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        """Answer requests that have the same decoding settings and batch key."""

    def batch_key(self, request: Request) -> Hashable:
        """Requests share a pass only if their keys are equal. One whose key is None runs alone."""
        return ()

    def describe(self) -> dict[str, Any]:
        return {
            "device": str(self.network.device),
            "dtype": str(self.network.dtype).removeprefix("torch."),
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
        }

    def generate(self, requests: Sequence[Request]) -> list[Reply]:
        replies: dict[int, Reply] = {}
        # What a layer caches in inference mode cannot be trained through afterwards.
        no_gradients = torch.no_grad if self.plan.held else torch.inference_mode
        try:
            with quiet(), no_gradients():
                for rows in self._passes(requests):
                    torch.manual_seed(requests[rows[0]].seed)
                    replies.update(zip(rows, self.answer([requests[row] for row in rows]), strict=True))
            return [replies[row] for row in range(len(requests))]
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
        # Only out here has the traceback let go of the tensors that filled the memory.
        release_memory()
        raise BatchTooLargeError(
            f"{self.plan.name} ran out of memory. Try dtype=bfloat16, shorter clips or fewer frames."
        )

    def close(self) -> None:
        self.network = None
        release_memory()

    def on_device(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Move a processor's output to the model. Features take its precision; ids and times keep theirs."""
        moved = dict(inputs)
        for key, value in inputs.items():
            if isinstance(value, torch.Tensor):
                is_feature = value.is_floating_point() and value.ndim > 1
                moved[key] = value.to(self.network.device, self.network.dtype if is_feature else value.dtype)
        return moved

    def refuse_reasoning(self, request: Request) -> None:
        if request.decoding.reasoning not in (None, "none"):
            raise InputError(f"{self.plan.name} has no switch for reasoning. Remove the option reasoning.")

    def _passes(self, requests: Sequence[Request]) -> list[list[int]]:
        passes = defaultdict(list)
        for row, request in enumerate(requests):
            key = self.batch_key(request)
            # Rows that sample together draw from one stream, so each would depend on the others.
            alone = (
                key is None or not self.plan.family.batches or _is_sampling(self.network, request.decoding)
            )
            passes[row if alone else (request.decoding, key)].append(row)
        return list(passes.values())


def is_out_of_memory(error: Exception) -> bool:
    """MPS and the CPU allocator raise a plain RuntimeError."""
    signs = ("out of memory", "allocate memory", "not enough memory", "Invalid buffer size")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(s in str(error) for s in signs)


def release_memory() -> None:
    gc.collect()
    trim_heap()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()


# Decoding settings on the way into `generate`, and token counts on the way out


def _is_sampling(network: Any, decoding: Decoding) -> bool:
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
