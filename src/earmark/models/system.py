"""From a SPEC to a system: an adapter with the options that every back end shares."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from earmark.digest import digest
from earmark.errors import InputError, concerning
from earmark.models.base import Model
from earmark.models.prices import Prices, read_prices
from earmark.provenance import Files, Provenance, files_of
from earmark.redaction import remember_environment, remember_options, without_secrets
from earmark.spec import Spec, parse_spec, split_cascade
from earmark.types import Accepts, Decoding

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


SCHEMES = {
    "openai": "NAME or NAME@URL: OpenAI, or any compatible server",
    "gemini": "NAME: Gemini",
    "hf": "ID, ID@REVISION or FOLDER: a local transformers model",
    "python": "FILE.py:NAME: your own function or class",
    "piper": "VOICE: speech synthesis by Piper, such as en_US-ljspeech-medium",
    "files": "FOLDER: speech made elsewhere, as ID.wav",
    "baseline": "first or random: what no listening at all scores",
}
SERVICES = ("openai", "gemini")
_DEFAULT_RETRIES = 7


@dataclass(frozen=True, kw_only=True)
class System:
    """What answers: one model, or a cascade in which `transcriber` listens first."""

    label: str
    spec: str
    model: Model
    accepts: Accepts
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """Decoding settings that replace the benchmark's."""
    long_audio: Literal["cut", "fail"] = "cut"
    retries: int = _DEFAULT_RETRIES
    size: str | None = None
    prices: Prices | None = None
    transcriber: "System | None" = None
    provenance: Provenance | None = None
    """None for Earmark's own computations, which their fingerprint covers whole."""
    step: int | None = None
    """Of training. Each step is another system, though a server or a function may look the same at both."""

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that makes this model's replies what they are, the request aside."""
        accepts = self.accepts
        hearing = [accepts.rate_hz, accepts.frames, accepts.longest_clip_s, self.long_audio]
        step = [] if self.step is None else [{"step": self.step}]
        return digest(dict(self.model.identity), hearing, *step)

    @property
    def names_its_model(self) -> bool:
        return self.provenance is not None and self.provenance.names_its_model

    @property
    def model_spec(self) -> str:
        """The SPEC of this model alone, without the recogniser before it."""
        return self.spec.removeprefix(f"{self.transcriber.spec}+") if self.transcriber else self.spec

    def decoding(self, protocol: Decoding) -> Decoding:
        return replace(protocol, **self.overrides)


def open_system(model: object) -> System:
    """Build a system from a SPEC or a live object. No weights load and no request is made."""
    remember_environment()
    if not isinstance(model, str):
        name, adapter = _adapt_live(model)
        return _traced(System(label=name, spec=name, model=adapter, accepts=adapter.accepts), Files())
    with concerning(model):
        return _open_spec(model)


def _adapt_live(model: object) -> tuple[str, Model]:
    parts = model if isinstance(model, tuple | list) else [model]
    if not hasattr(model, "accepts") and any(map(_is_transformers, parts)):
        from earmark.models.hf.live import adapt_held

        return adapt_held(parts)
    from earmark.models.python import adapt_live

    return adapt_live(model)


def _is_transformers(part: object) -> bool:
    """A model or a processor. A user's subclass may be made to take a request, and is left alone."""
    kind = type(part)
    return kind.__module__.startswith(("transformers.", "peft.")) and hasattr(kind, "save_pretrained")


def as_checkpoint(system: System, name: str | None, step: int | None) -> System:
    """The system under `--name` and `--step`. Either half of a cascade may be the one in training."""
    if (name is None and step is None) or system.provenance is None:
        return system
    # The folders that transformers' Trainer saves are steps of one model.
    label = name or re.sub(rf"[/\\]checkpoint-{step}[/\\]?$", "", system.label)
    first = system.transcriber and as_checkpoint(system.transcriber, None, step)
    named = replace(system, label=label, step=step, transcriber=first)
    own_name = system.provenance.name if first and not name else label
    return replace(named, provenance=replace(system.provenance, name=own_name, fingerprint=named.fingerprint))


def halves_of(spec: str) -> list[str]:
    """The SPECs of a cascade, or else the one. Installed packages are looked up only if there is a `+`."""
    return split_cascade(spec, [*SCHEMES, *registered_schemes()]) if "+" in spec else [spec]


def label_of(spec: Spec) -> str:
    """What a model is called: by `name=`, or else by its SPEC without options or a server's address."""
    return spec.text("name") or (f"{spec.scheme}:{spec.name}" if "://" in spec.target else str(spec))


def _open_spec(model: str) -> System:
    if len(halves := halves_of(model)) > 2:
        raise InputError("A cascade has two halves, ASR+LM: the first transcribes and the second answers.")
    specs = [parse_spec(half) for half in halves]
    *first, last = [_open_one(spec) for spec in specs]
    if not first:
        return last
    label = specs[1].options.get("name") or f"{first[0].label}+{last.label}"
    return replace(last, label=label, spec=f"{first[0].spec}+{last.spec}", transcriber=first[0])


def open_recogniser(spec: object) -> System:
    asr = open_system(spec)
    if asr.transcriber or not asr.accepts.audio:
        raise InputError(f"--asr: {asr.label} is no speech recogniser. Try hf:openai/whisper-base.")
    return asr


def registered_schemes() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="earmark.models")}


def _open_one(spec: Spec) -> System:
    remember_options(spec.options)
    # These are read first, so that a user's class gets only the options that are left.
    label = label_of(spec)
    decoding = {
        "max_tokens": spec.integer("max_tokens"),
        "temperature": spec.number("temperature"),
        "reasoning": spec.text("reasoning"),
    }
    size, retries = spec.text("size"), spec.integer("retries", minimum=0)
    long_audio = spec.choice("long_audio", ("cut", "fail"))
    longest_clip_s = spec.number("longest_clip_s", 0.1)
    prices = read_prices(spec)
    is_service = spec.scheme in SERVICES
    # A router picks a model for each request, so its replies may name several.
    names_its_model = is_service and not spec.flag("router")
    model = _build(spec)
    spec.reject_unread()
    limits = [limit for limit in (longest_clip_s, model.accepts.longest_clip_s) if limit is not None]
    system = System(
        label=label,
        spec=",".join(
            [str(spec), *(f"{key}={value}" for key, value in without_secrets(spec.options).items())]
        ),
        model=model,
        accepts=replace(model.accepts, longest_clip_s=min(limits, default=None)),
        overrides={setting: value for setting, value in decoding.items() if value is not None},
        long_audio="fail" if long_audio == "fail" else "cut",
        retries=_DEFAULT_RETRIES if retries is None else retries,
        size=size,
        prices=prices,
    )
    named = [] if is_service else [spec.target, *spec.options.values()]
    return _traced(system, files_of(model, named), names_its_model=names_its_model)


def _traced(system: System, files: Files, *, names_its_model: bool = False) -> System:
    return replace(system, provenance=Provenance(system.label, system.fingerprint, files, names_its_model))


def _build(spec: Spec) -> Model:
    if spec.scheme in SCHEMES:
        if not spec.name:
            raise InputError(
                f"{spec.scheme}: the model's name is missing. Write {spec.scheme}:{SCHEMES[spec.scheme]}."
            )
        model: Model = import_module(f"earmark.models.{spec.scheme}").build(spec)
        return model
    registered = registered_schemes()
    if spec.scheme not in registered:
        schemes = ", ".join(f"{scheme}:" for scheme in [*SCHEMES, *registered])
        raise InputError(
            f'"{spec.scheme}" names no kind of model. A SPEC starts with one of {schemes}, '
            "as in hf:openai/whisper-tiny."
        )
    from earmark.models.python import build_registered

    return build_registered(spec, registered[spec.scheme])
