"""What every loaded model shares: batching, seeding and memory."""

import gc
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch
import transformers

from earmark.errors import BatchTooLargeError, InputError
from earmark.models.hf.decoding import samples
from earmark.models.hf.plan import Plan
from earmark.models.hf.quiet import quiet
from earmark.models.hf.weights import load_network, load_part
from earmark.types import Reply, Request


class Engine(ABC):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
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
        try:
            with quiet(), torch.inference_mode():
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
            alone = key is None or not self.plan.family.batches or samples(self.network, request.decoding)
            passes[row if alone else (request.decoding, key)].append(row)
        return list(passes.values())


def is_out_of_memory(error: Exception) -> bool:
    """MPS and the CPU allocator raise a plain RuntimeError."""
    signs = ("out of memory", "allocate memory", "not enough memory", "Invalid buffer size")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(s in str(error) for s in signs)


def release_memory() -> None:
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
