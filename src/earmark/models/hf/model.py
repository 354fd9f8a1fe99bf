"""The model as the runner sees it. torch and transformers are imported only by `load`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earmark.errors import EarmarkError, InputError, StoppedError
from earmark.extras import require
from earmark.models.base import LocalModel
from earmark.models.hf.checkpoint import LoadPlan, make_plan
from earmark.spec import Spec
from earmark.types import Reply, Request

if TYPE_CHECKING:
    from earmark.models.hf.engine import Engine


def build(spec: Spec) -> LocalModel:
    require("local", "torch", "transformers", "accelerate", needed_for=str(spec))
    plan = make_plan(spec)
    if plan.family.vision:
        require("local", "PIL", needed_for=str(spec))
    if plan.adapter:
        require("local", "peft", needed_for=f"{spec} with an adapter")
    if missing := [module for module in plan.family.packages if find_spec(module) is None]:
        packages = " ".join(module.replace("_", "-") for module in missing)
        # These hold compiled code that works with one build of torch only.
        advice = " (the release made for your torch)" if {"torchvision", "torchaudio"} & {*missing} else ""
        raise InputError(f"{spec} needs {', '.join(missing)}{advice}. Run: pip install {packages}")
    return TransformersModel(plan)


class TransformersModel(LocalModel):
    has_precision = True

    def __init__(self, plan: LoadPlan) -> None:
        self.accepts = plan.accepts
        self.identity = plan.identity()
        # Whisper pads every clip to 30 s, and on a CPU a short row saves its time in any batch.
        self.gains_by_sorting = plan.family.kind != "whisper"
        self._plan = plan
        self._engine: Engine | None = None

    def keep_precision(self, dtype: str) -> None:
        self._plan = replace(self._plan, dtype=dtype)

    def load(self) -> Mapping[str, Any]:
        _ask_for_huge_pages()
        try:
            self._engine = self._engine or start_engine(self._plan)
        except EarmarkError:
            raise
        except Exception as error:  # transformers raises every kind, and so may a checkpoint's own code
            raise StoppedError(_cannot_load(self._plan.name, error)) from error
        chosen = self._engine.describe()
        self.gains_by_sorting |= chosen.get("device") != "cpu"
        return chosen

    def generate(self, requests: Sequence[Request]) -> Sequence[Reply]:
        if self._engine is None:
            raise RuntimeError("Call load() before generate().")
        return self._engine.generate(requests)

    def unload(self) -> None:
        if self._engine is not None:
            self._engine.close()
            self._engine = None


def start_engine(plan: LoadPlan) -> Engine:
    from earmark.models.hf.chat import ChatEngine
    from earmark.models.hf.loading import quiet
    from earmark.models.hf.speech import CtcEngine, Seq2SeqSpeechEngine, WhisperEngine
    from earmark.models.hf.text import TextEngine

    engines: dict[str, type[Engine]] = {
        "whisper": WhisperEngine,
        "seq2seq_asr": Seq2SeqSpeechEngine,
        "ctc": CtcEngine,
        "text": TextEngine,
        "chat": ChatEngine,
    }
    with quiet():
        return engines[plan.family.kind](plan)


def _ask_for_huge_pages() -> None:
    """A batch's tensors are too large for malloc to reuse, so each would be faulted in 4 kB at a time.

    torch reads the setting once, when it first allocates.
    """
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def _cannot_load(name: str, error: Exception) -> str:
    reason = " ".join(str(error).split())
    if "trust_remote_code" in reason:
        return (
            f"{name} runs code of its own. If you trust its authors, add the option trust_remote_code=true."
        )
    if "Weights only load failed" in reason:
        return f"{name} has pickled weights that could run code. Use a copy saved as safetensors."
    if isinstance(error, MemoryError) or "out of memory" in reason or "allocate memory" in reason:
        return f"{name} does not fit in memory. Try dtype=bfloat16, another device or a smaller model."
    return (
        f"{name} cannot be loaded: {reason[:500].rstrip('.')}. Check that its files are complete. "
        "If transformers cannot run it, wrap it as a python: model."
    )
