"""A checkpoint on its device. This is the only module of the package that imports torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from earmark.codecs.hf.weights import Weights
from earmark.errors import EarmarkError, ItemError, StoppedError
from earmark.models.devices import choose_device
from earmark.models.hf.engine import is_out_of_memory, release_memory
from earmark.models.hf.families import Family
from earmark.models.hf.plan import Plan
from earmark.models.hf.quiet import quiet
from earmark.models.hf.weights import OPTIONAL_WEIGHT, load_part, refuse_missing
from earmark.types import Accepts


class Runtime:
    def __init__(self, weights: Weights) -> None:
        self._name = weights.name
        # The shared loaders read only the name, the checkpoint and the device of a model's plan.
        self._plan = Plan(
            name=weights.name,
            family=Family("ctc"),
            accepts=Accepts(),
            checkpoint=weights.checkpoint,
            adapter=None,
            device=weights.device,
            dtype=None,
            language=None,
            trust_remote_code=False,
        )
        self._device = choose_device(weights.name, weights.device)
        self.network: Any = None

    def load_part(self, loader: str, **options: Any) -> Any:
        """Load a configuration, feature extractor or model with the class of that name."""
        try:
            with quiet():
                return load_part(getattr(transformers, loader), self._plan, **options)
        except EarmarkError:
            raise
        except Exception as error:  # transformers raises every kind
            reason = " ".join(str(error).split())[:500].rstrip(".")
            raise StoppedError(
                f"{self._name} cannot be loaded: {reason}. Check that its files are complete."
            ) from error

    def load_network(self, loader: str = "AutoModel", **options: Any) -> None:
        # Otherwise transformers asks a hub service to convert old weights, in a thread that delays our exit.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
        # Always 32 bits: rounding flips ids near a boundary, which would read as instability.
        network, report = self.load_part(
            loader, dtype="float32", weights_only=True, output_loading_info=True, **options
        )
        refuse_missing(self._name, [key for key in report["missing_keys"] if OPTIONAL_WEIGHT not in key])
        self.network = network.to(self._device).eval()

    def describe(self) -> dict[str, Any]:
        return {
            "device": self._device,
            "torch": str(torch.__version__),
            "transformers": transformers.__version__,
        }

    def tensor(self, array: NDArray[np.float32]) -> torch.Tensor:
        return torch.tensor(array, device=self._device)

    def identity_layer(self) -> torch.nn.Module:
        return torch.nn.Identity()

    @contextmanager
    def inference(self) -> Iterator[None]:
        try:
            with quiet(), torch.inference_mode():
                yield
        except (MemoryError, RuntimeError) as error:
            if is_out_of_memory(error):
                raise ItemError(f"{self._name} ran out of memory; try another device") from error
            raise

    def close(self) -> None:
        self.network = None
        release_memory()
