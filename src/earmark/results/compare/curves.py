"""Runs that lie on one curve: a model's checkpoints by step, and a codec's settings by bit rate."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from earmark.codecs.registry import series_of
from earmark.digest import digest
from earmark.results.compare.entries import Entry, Measure
from earmark.results.compare.flags import Flag
from earmark.results.compare.load import label_runs
from earmark.text import listed

BIT_RATE = "bit_rate_kbps"


@dataclass(frozen=True, slots=True)
class Curve:
    """The runs of one name that were asked alike."""

    label: str
    points: Mapping[int, Entry]
    """By step, rising. Of several runs at one step, as after a restart of the training, the latest."""
    repeated: Sequence[int]


def find_curves(entries: Sequence[Entry]) -> list[Curve]:
    alike: dict[str, dict[int, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        manifest = entry.manifest
        if manifest.system.step is not None:
            # A run that stopped early has a limit of its own, and belongs with those of the size it planned.
            size = manifest.until.planned_items if manifest.until else len(entry.items)
            settings = replace(manifest.settings, limit=None).to_json()
            key = digest(manifest.system.name, settings, size, manifest.normaliser)
            alike[key][manifest.system.step].append(entry)
    series = [dict(sorted(by_step.items())) for by_step in alike.values()]
    firsts = [by_step[min(by_step)][0].run for by_step in series]
    return [
        Curve(
            label,
            {step: max(runs, key=_made) if runs[1:] else runs[0] for step, runs in by_step.items()},
            [step for step, runs in by_step.items() if runs[1:]],
        )
        for label, by_step in zip(label_runs(firsts, with_steps=False), series, strict=True)
    ]


def _made(entry: Entry) -> float:
    return max((record.time_s or 0 for record in entry.run.records.values()), default=0)


def flag_repeats(benchmark: str, entries: Sequence[Entry]) -> Iterator[Flag]:
    for curve in find_curves(entries):
        if curve.repeated:
            steps = listed([f"step {step}" for step in curve.repeated])
            message = f"{curve.label} has several runs on {benchmark} at {steps}. Its curve shows the latest."
            yield Flag(benchmark, "steps", message)


@dataclass(frozen=True, slots=True)
class RateCurve:
    label: str
    points: Sequence[tuple[float, Entry]]
    """With their bit rates in kbit/s, rising."""


@dataclass(frozen=True, slots=True)
class RateCurves:
    curves: Sequence[RateCurve]
    notes: Sequence[str]


def find_rate_curves(entries: Sequence[Entry]) -> RateCurves:
    series: dict[str, list[tuple[float, Entry]]] = defaultdict(list)
    unplaced, stated = [], []
    for entry in entries:
        codec, score = entry.manifest.codec, entry.score(Measure(BIT_RATE, "careful"))
        if codec and score and score.value:
            series[series_of(entry.manifest.system.spec)].append((score.value, entry))
            stated += [entry.label] if codec.stated_bit_rate else []
        elif codec and codec.metrics:
            unplaced.append(entry.label)
    curves = [
        RateCurve(label if points[1:] else points[0][1].label, sorted(points, key=lambda point: point[0]))
        for label, points in series.items()
    ]
    notes = [f"The bit rate of {listed(stated)} is stated, and not measured."] if stated else []
    if unplaced:
        notes.append(
            f"No bit rate is known for {listed(unplaced)}, so it is not drawn. "
            "A codec takes one as the option stated_bit_rate=6k."
        )
    return RateCurves(curves, notes)
