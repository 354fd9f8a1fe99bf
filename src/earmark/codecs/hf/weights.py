"""Which checkpoint to load, and where: all that can be settled without importing torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from earmark.errors import InputError
from earmark.extras import require
from earmark.models.hf.checkpoint import MODEL_CONFIG, Checkpoint, find_checkpoint
from earmark.models.hf.plan import read_device
from earmark.spec import Spec


@dataclass(frozen=True)
class Weights:
    name: str
    checkpoint: Checkpoint
    config: Mapping[str, Any]
    device: str | None

    @property
    def family(self) -> str:
        return str(self.config.get("model_type"))


def find_weights(spec: Spec, target: str) -> Weights:
    require("codecs", "torch", "transformers", "accelerate", needed_for=str(spec))
    if not target:
        raise InputError(f"{spec} needs a hub id or a folder, such as {spec}:facebook/hubert-base-ls960.")
    device = read_device(spec)
    checkpoint = find_checkpoint(target, MODEL_CONFIG)
    return Weights(str(spec), checkpoint, checkpoint.read(MODEL_CONFIG), device)
