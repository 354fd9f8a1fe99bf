"""Small heads trained on a frozen codec's output. Importing this module loads no torch."""

from pathlib import Path

from earmark.errors import InputError
from earmark.extras import require
from earmark.tokens.probing.task import (
    HEADS,
    KINDS,
    WINDOWINGS,
    Examples,
    Head,
    Kind,
    Prediction,
    Probe,
    ProbeSetup,
    Windowing,
)
from earmark.tokens.schedule import Progress, no_progress

__all__ = [
    "HEADS",
    "KINDS",
    "WINDOWINGS",
    "Examples",
    "Head",
    "Kind",
    "Prediction",
    "Probe",
    "ProbeSetup",
    "Windowing",
    "train_probe",
]


def train_probe(
    task: ProbeSetup,
    train: Examples,
    validation: Examples,
    *,
    head: Head,
    seed: int,
    checkpoint: Path,
    progress: Progress = no_progress,
) -> Probe:
    """Train a head, or carry on from the file `checkpoint`. Every choice is made on `validation`."""
    if head not in HEADS:
        raise InputError(f'there is no probe head "{head}"; use one of: {", ".join(HEADS)}')
    for name, (features, targets) in (("training", train), ("validation", validation)):
        if not len(features):
            raise InputError(f"a probe needs at least one {name} clip")
        if len(features) != len(targets):
            raise InputError(f"there are {len(features)} {name} clips but {len(targets)} targets")
    require("codecs", "torch", needed_for="A probe")
    from earmark.tokens.probing import ctc, gated, linear

    if task.kind == "ctc":
        return ctc.train_ctc(task, train, validation, head, seed, checkpoint, progress)
    if head == "linear":
        return linear.train_linear(task, train, validation, progress)
    return gated.train_gated(task, train, validation, seed, checkpoint, progress)
