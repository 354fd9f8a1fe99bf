"""What a `gemini:` SPEC may set."""

import re
from dataclasses import dataclass

from earmark.errors import InputError
from earmark.spec import Spec

_THINKING_LEVELS = ("minimal", "low", "medium", "high", "xhigh")
_HIGHEST_FPS = 24


@dataclass(frozen=True, slots=True)
class Options:
    """Each of them can change a reply. None leaves the choice to the service."""

    model: str
    api_version: str
    frames: int
    fps: float | None
    resolution: str | None
    processing: str | None


def read_options(spec: Spec) -> Options:
    options = Options(
        model=spec.name,
        api_version=spec.choice("api_version", ("v1", "v1beta", "v1alpha")) or "v1",
        frames=spec.integer("frames") or 0,
        fps=spec.number("fps"),
        resolution=spec.choice("resolution", ("low", "medium", "high")),
        processing=spec.choice("processing", ("static", "agentic", "auto")),
    )
    if not re.fullmatch(r"[\w/-]+(\.[\w-]+)*", options.model):
        raise InputError(f"{spec}: that is not a model's name. They look like gemini-2.5-flash.")
    if re.search(r"/v1(alpha|beta)?/*$", spec.where or ""):
        raise InputError(f"{spec}: leave the version out of the URL, and give it as api_version=.")
    if options.fps is not None and not 0 < options.fps <= _HIGHEST_FPS:
        raise InputError(f"{spec}: fps must be above 0 and at most {_HIGHEST_FPS}.")
    if options.frames and (options.fps or options.processing):
        raise InputError(f"{spec}: fps and processing apply to a video file, which frames replaces.")
    reasoning = spec.text("reasoning")
    if reasoning and not reasoning.isdecimal() and reasoning not in ("none", *_THINKING_LEVELS):
        raise InputError(
            f"{spec}: reasoning must be none, a number of tokens or one of {', '.join(_THINKING_LEVELS)}, "
            f'not "{reasoning}".'
        )
    return options
