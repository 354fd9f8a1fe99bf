"""A checkpoint on its device. It imports torch, so codecs import it only as they load."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from earmark.codecs.hf.weights import Weights
from earmark.errors import EarmarkError, ItemError, StoppedError
from earmark.heap import trim_heap
from earmark.models.devices import choose_device
from earmark.models.hf.checkpoint import LoadPlan
from earmark.models.hf.engine import is_out_of_memory, release_memory
from earmark.models.hf.families import Family
from earmark.models.hf.loading import load_part, load_whole, quiet
from earmark.types import Accepts


class Runtime:
    def __init__(self, weights: Weights) -> None:
        self._name = weights.name
        # The shared loaders read only the name, the checkpoint and the device of a model's plan.
        self._plan = LoadPlan(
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

    def load_part(self, loader: str) -> Any:
        """Load a configuration or feature extractor with the class of that name."""
        with self._loading():
            return load_part(getattr(transformers, loader), self._plan)

    def load_network(self, loader: str = "AutoModel", **options: Any) -> None:
        with self._loading():
            # Always 32 bits: rounding flips ids near a boundary, which would read as instability.
            network = load_whole(getattr(transformers, loader), self._plan, dtype="float32", **options)
        self.network = network.to(self._device).eval()

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            with quiet():
                yield
        except EarmarkError:
            raise
        except Exception as error:  # transformers raises every kind
            reason = " ".join(str(error).split())[:500].rstrip(".")
            raise StoppedError(
                f"{self._name} cannot be loaded: {reason}. Check that its files are complete."
            ) from error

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
        trim_heap()  # each clip's tensors have sizes of their own
        try:
            with quiet(), _full_precision(), torch.inference_mode():
                yield
        except (MemoryError, RuntimeError) as error:
            if is_out_of_memory(error):
                raise ItemError(f"{self._name} ran out of memory; try another device") from error
            raise

    def close(self) -> None:
        self.network = None
        release_memory()


@contextmanager
def _full_precision() -> Iterator[None]:
    """cuDNN rounds 32-bit floats to TF32 unless told not to, and a program may have allowed it elsewhere."""
    backends: Any = torch.backends  # its stubs lack these switches
    cudnn, cuda, mkldnn = backends.cudnn, backends.cuda, backends.mkldnn
    operations = [cudnn.conv, cudnn.rnn, cuda.matmul, mkldnn.conv, mkldnn.rnn, mkldnn.matmul]
    before = [operation.fp32_precision for operation in operations]
    # torch has two older switches too, and raises if they are read while they disagree with these.
    cudnn_tf32 = cudnn.conv.fp32_precision == "tf32"
    matmul = "high" if cuda.matmul.fp32_precision == "tf32" else "highest"
    if mkldnn.matmul.fp32_precision == "bf16":
        matmul = "medium"

    def switch(cudnn_tf32: bool, matmul: str, precisions: list[str]) -> None:
        cudnn.allow_tf32 = cudnn_tf32
        torch.set_float32_matmul_precision(matmul)
        for operation, precision in zip(operations, precisions, strict=True):
            operation.fp32_precision = precision

    switch(False, "highest", ["ieee"] * len(operations))
    try:
        yield
    finally:
        switch(cudnn_tf32, matmul, before)
