"""What to load, and how: all that can be settled without importing torch."""

import re
from dataclasses import dataclass
from typing import Any

from earmark.errors import InputError
from earmark.models.hf.checkpoint import ADAPTER_CONFIG, MODEL_CONFIG, Checkpoint, find_checkpoint
from earmark.models.hf.families import Family, identify
from earmark.spec import Spec
from earmark.types import Accepts

_BATCH_SIZE = 8
_FRAMES = 8


@dataclass(frozen=True)
class Plan:
    name: str
    family: Family
    accepts: Accepts
    checkpoint: Checkpoint
    adapter: Checkpoint | None
    device: str | None
    dtype: str | None
    language: str | None
    trust_remote_code: bool

    def identity(self) -> dict[str, Any]:
        facts = {
            "scheme": "hf",
            "model": self.checkpoint.identity(self.family.own_adapters),
            "adapter": self.adapter and self.adapter.identity(),
            "dtype": self.dtype,
            "language": self.language,
            "frames": self.accepts.frames,
            "trust_remote_code": self.trust_remote_code,
        }
        return {key: value for key, value in facts.items() if value}


def make_plan(spec: Spec) -> Plan:
    dtype = spec.choice("dtype", ("float32", "bfloat16", "float16"))
    device, adapter, language = read_device(spec), spec.text("adapter"), spec.text("language")
    batch_size, frames = spec.integer("batch_size"), spec.integer("frames")
    trust_remote_code = bool(spec.flag("trust_remote_code"))
    if not spec.target:
        raise InputError("hf: needs a hub id or a folder, such as hf:openai/whisper-base.")

    checkpoint = find_checkpoint(spec.target, MODEL_CONFIG)
    extractor = _extractor_settings(checkpoint)
    family = identify(str(spec), checkpoint.read(MODEL_CONFIG), extractor)
    if frames and not family.vision:
        raise InputError(f"{spec} takes no pictures. Remove the option frames.")
    if language and family.kind != "whisper":
        raise InputError(f"{spec} cannot be told a language. Remove the option language.")

    accepts = Accepts(
        text=not family.transcribes,
        audio=family.audio,
        rate_hz=extractor.get("sampling_rate", Accepts().rate_hz),
        frames=(frames or _FRAMES) if family.vision else 0,
        longest_clip_s=family.longest_clip_s,
        batch_size=(batch_size or _BATCH_SIZE) if family.batches else 1,
    )
    lora = find_checkpoint(adapter, ADAPTER_CONFIG) if adapter else None
    return Plan(str(spec), family, accepts, checkpoint, lora, device, dtype, language, trust_remote_code)


def read_device(spec: Spec) -> str | None:
    device = spec.text("device")
    if device is not None and not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
        raise InputError(f'{spec}: device must be cpu, mps, cuda or cuda:N, not "{device}".')
    return device


def _extractor_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """Newer checkpoints nest these in the processor's file; older ones give them a file of their own."""
    processor = checkpoint.read("processor_config.json")
    nested = processor.get("feature_extractor") or processor.get("audio_processor")
    return nested or checkpoint.read("preprocessor_config.json")
