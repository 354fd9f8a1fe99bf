"""What a run's `manifest.json` holds.

These classes are the stored schema: a field's name is its key, but for `Manifest.judges`. Never rename one.
Classes of other packages enter through `of`, field by field. Which keys are absent and which are null is
part of the format too, since the settings are hashed; `to_json` says which.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Self, TypedDict, cast

from earmark.models.prices import Prices
from earmark.redaction import without_secrets
from earmark.scoring.rules import Scale
from earmark.types import Against

if TYPE_CHECKING:
    from earmark.benchmarks.audiocodecbench.layout import CodecLayout
    from earmark.benchmarks.base import Verdict
    from earmark.benchmarks.table.benchmark import Declaration, TableLayout
    from earmark.benchmarks.table.columns import Kind
    from earmark.models.system import System
    from earmark.scoring.own_metrics import OwnMetric

FORMAT_VERSION = 2
"""Format 2 adds spoken replies, whose text an older reader would score as if it had been heard. A run that
has none is still written in format 1."""

UNNAMED_PREFIX = "references-"
"""With a digest of its references, the name of a benchmark that is only a file of them."""
_SAYS_NOTHING = re.compile(r"(?i)(text|ref|reference|label|transcript|transcription|manifest|metadata)s?")

Json = dict[str, Any]
Number = int | float
"""Read back as it was written: 1 and 1.0 hash differently."""


@dataclass(kw_only=True)
class PriceEntry:
    input: Number
    output: Number
    audio: Number
    minute: Number | None = None
    audio_out: Number | None = None

    @classmethod
    def of(cls, prices: Prices | None) -> Self | None:
        if prices is None:
            return None
        return cls(**asdict(prices))

    def to_prices(self) -> Prices:
        return Prices(self.input, self.output, self.audio, self.minute, self.audio_out)

    def to_json(self) -> Json:
        stored = asdict(self)
        if self.audio_out is None:
            del stored["audio_out"]
        return stored


@dataclass(kw_only=True)
class SystemEntry:
    """What was evaluated: a model, a codec, or a file of saved replies."""

    name: str
    spec: str
    fingerprint: str = ""
    size: str | None = None
    generation: str | None = None
    """Set once the system is known to have changed under its fingerprint."""

    # A model's
    identity: Json | None = None
    prices: PriceEntry | None = None
    overrides: Json = field(default_factory=dict)
    transcriber: "SystemEntry | None" = None
    step: int | None = None
    """Of training. The fingerprint covers it."""

    # Saved replies'
    file: str | None = None
    reply_key: str | None = None
    """The column of the replies; empty if the file holds verdicts alone."""

    @classmethod
    def of(cls, system: "System") -> Self:
        return cls(
            name=system.label,
            spec=system.spec,
            fingerprint=system.fingerprint,
            size=system.size,
            identity=without_secrets(system.model.identity),
            prices=PriceEntry.of(system.prices),
            overrides=dict(system.overrides),
            transcriber=SystemEntry.of(system.transcriber) if system.transcriber else None,
            step=system.step,
        )

    @property
    def label(self) -> str:
        return self.name if self.step is None else f"{self.name} at step {self.step}"

    @property
    def is_saved_replies(self) -> bool:
        return self.reply_key is not None

    def to_json(self) -> Json:
        stored: Json = {"name": self.name, "spec": self.spec, "fingerprint": self.fingerprint}
        if self.is_saved_replies:
            stored |= {"file": self.file, "reply_key": self.reply_key}
        else:
            stored["size"] = self.size
        if self.identity is not None:
            stored |= {
                "identity": self.identity,
                "prices": _json_of(self.prices),
                "overrides": self.overrides,
                "transcriber": _json_of(self.transcriber),
            }
        return stored | _if_set({"generation": self.generation, "step": self.step})


@dataclass(kw_only=True)
class JudgeEntry(SystemEntry):
    """A judge or an aligner."""

    stage: str
    spec: str = ""
    prompt: str = ""
    own_prompt: bool = False
    paper: str | None = None
    """As in `Settings`."""
    questions: list[str] | None = None
    """Only for verdicts read from a file, whose judge is unknown: the questions that the file answers."""

    @classmethod
    def of_judge(cls, system: "System", *, stage: str, prompt: str, own_prompt: bool) -> Self:
        return cls(**vars(SystemEntry.of(system)), stage=stage, prompt=prompt, own_prompt=own_prompt)

    def to_json(self) -> Json:
        if self.questions is not None:
            return {"stage": self.stage, "name": self.name, "questions": self.questions}
        return {
            "stage": self.stage,
            **super().to_json(),
            "prompt": self.prompt,
            "own_prompt": self.own_prompt,
            **_if_set({"paper": self.paper}),
        }


@dataclass(kw_only=True)
class RecogniserEntry:
    """A system that hears spoken replies: one whose transcripts are scored, or one that measures them."""

    id: str
    """What its records carry in their stage."""
    name: str
    spec: str


@dataclass(kw_only=True)
class Settings:
    """What the user chose. A new setting must be absent at its default, or every folder's name changes."""

    data: str | None = None
    """The path of local data."""
    declared: str | None = None
    """For a user's own benchmark, a hash of where it is declared and how it reads its data."""
    columns: dict[str, str] = field(default_factory=dict)
    where: dict[str, list[str]] = field(default_factory=dict)
    seed: int = 0
    limit: int | None = None
    limit_per_task: int | None = None
    departures: list[str] = field(default_factory=list)
    """From the benchmark's protocol."""

    # A model's. Saved replies may state `media`, and have none of the others.
    prompt: str | None = None
    paper: str | None = None
    """Set if the prompt is the benchmark's authors': the commit of their words, or empty if they add none."""
    system: str | None = None
    """The system prompt of the run. An item's own is stored with the item."""
    reply: str | None = None
    """`audio` if the model is asked to speak."""
    shots: int | None = None
    decoding: Json | None = None
    media: str | None = None
    pictures: str | None = None
    variants: dict[str, str] | None = None
    """The identity of each, by name."""
    audit: bool = False

    # A codec's
    axes: list[str] | None = None
    metrics: list[str] = field(default_factory=list)
    recogniser: str | None = None
    speaker_model: str | None = None
    preset: str | None = None
    probe: list[Any] | None = None
    """The heads and the number of epochs."""

    @property
    def limits(self) -> list[int | None]:
        return [self.limit, self.limit_per_task]

    def to_json(self) -> Json:
        stored: Json = {
            "data": self.data,
            "columns": self.columns,
            "where": self.where,
            "seed": self.seed,
            "limit": self.limit,
            "limit_per_task": self.limit_per_task,
            **_if_set({"media": self.media, "pictures": self.pictures, "system": self.system}),
            **_if_set(
                {"declared": self.declared, "paper": self.paper, "reply": self.reply, "shots": self.shots}
            ),
        }
        if self.prompt is not None:
            stored |= {"prompt": self.prompt, "decoding": self.decoding, "departures": self.departures}
        if self.variants is not None:
            stored |= {"variants": self.variants, "audit": self.audit}
        if self.axes is not None:
            stored |= {
                "axes": self.axes,
                "metrics": self.metrics,
                "recogniser": self.recogniser,
                "speaker_model": self.speaker_model,
                "preset": self.preset,
                "probe": self.probe,
                "departures": self.departures,
            }
        return stored


@dataclass(kw_only=True)
class DataEntry:
    revision: str | None = None
    fingerprint: str = ""
    """Of the run's items."""
    available: int
    """How many items there were before any selection."""
    media: str | None = None
    """For rows from Python, a hash of their clips' paths or bytes."""

    def to_json(self) -> Json:
        stored = {"revision": self.revision, "fingerprint": self.fingerprint, "available": self.available}
        return stored | _if_set({"media": self.media})


@dataclass(kw_only=True)
class StageEntry:
    """The system whose records a group of stages holds. Earmark 0.1 stored only the first three fields."""

    spec: str
    fingerprint: str = ""
    prices: PriceEntry | None = None
    name: str | None = None
    system: str | None = None
    """The key of its provenance."""
    fresh_since_s: float = 0.0
    generation: str | None = None
    serves_one_command: bool = False
    reported: dict[str, str] | None = None
    """What it showed of itself: the model that a service named, or the precision really used."""

    def to_json(self) -> Json:
        if self.name is None:
            return {"spec": self.spec, "fingerprint": self.fingerprint, "prices": _json_of(self.prices)}
        return asdict(self)


@dataclass(kw_only=True)
class DeclaredEntry:
    """What scoring must know of a user's own benchmark. `Declaration` explains the fields."""

    prompt: str
    metrics: list[str]
    own_metrics: list[str]
    """Names in `Manifest.metrics`."""
    official_caveat: str | None
    verdict: str | None
    judge_prompt: str | None
    average_over: list[str]
    gap_tags: list[str]

    @classmethod
    def of(cls, declared: "Declaration") -> Self:
        return cls(
            prompt=declared.prompt,
            metrics=list(declared.metrics),
            own_metrics=list(declared.own_metrics),
            official_caveat=declared.official_caveat,
            verdict=declared.verdict,
            judge_prompt=declared.judge_prompt,
            average_over=list(declared.average_over),
            gap_tags=list(declared.gap_tags),
        )

    def to_declaration(self, metrics: Mapping[str, "MetricEntry"]) -> "Declaration":
        from earmark.benchmarks.table.benchmark import Declaration

        return Declaration(
            prompt=self.prompt,
            metrics=self.metrics,
            own_metrics={name: metrics[name].to_scale() for name in self.own_metrics},
            official_caveat=self.official_caveat,
            verdict=cast("Verdict | None", self.verdict),
            judge_prompt=self.judge_prompt,
            average_over=self.average_over,
            gap_tags=self.gap_tags,
        )


@dataclass(kw_only=True)
class TableEntry:
    """What scoring must know of a user's own table or benchmark."""

    kind: str
    group_by: list[str]
    declared: DeclaredEntry | None = None

    @classmethod
    def of(cls, layout: "TableLayout") -> Self:
        declared = None if layout.declared is None else DeclaredEntry.of(layout.declared)
        return cls(kind=layout.kind, group_by=list(layout.group_by), declared=declared)

    def to_layout(self, metrics: Mapping[str, "MetricEntry"]) -> "TableLayout":
        from earmark.benchmarks.table.benchmark import TableLayout

        declared = None if self.declared is None else self.declared.to_declaration(metrics)
        return TableLayout(cast("Kind", self.kind), self.group_by, declared)

    def to_json(self) -> Json:
        return _if_set(asdict(self))


@dataclass(kw_only=True)
class CodecEntry:
    """What scoring must know of a codec's run. `CodecLayout` explains the fields."""

    group_by: list[str]
    not_applicable: dict[str, str]
    metrics: list[str]
    token_axes: list[str]
    first_codebook: bool
    codebooks: int
    codebook_size: int
    rounds: int
    probe_kind: str | None
    probe_heads: list[str]
    target_names: list[str]
    stated_bit_rate: int | None = None

    @classmethod
    def of(cls, layout: "CodecLayout") -> Self:
        return cls(
            group_by=list(layout.group_by),
            not_applicable=dict(layout.not_applicable),
            metrics=list(layout.metrics),
            token_axes=list(layout.token_axes),
            first_codebook=layout.first_codebook,
            codebooks=layout.codebooks,
            codebook_size=layout.codebook_size,
            rounds=layout.rounds,
            probe_kind=layout.probe_kind,
            probe_heads=list(layout.probe_heads),
            target_names=list(layout.target_names),
            stated_bit_rate=layout.stated_bit_rate,
        )

    def to_layout(self) -> "CodecLayout":
        from earmark.benchmarks.audiocodecbench.layout import CodecLayout

        return CodecLayout(
            group_by=self.group_by,
            not_applicable=self.not_applicable,
            metrics=self.metrics,
            token_axes=self.token_axes,
            first_codebook=self.first_codebook,
            codebooks=self.codebooks,
            codebook_size=self.codebook_size,
            rounds=self.rounds,
            probe_kind=self.probe_kind,
            probe_heads=self.probe_heads,
            target_names=self.target_names,
            stated_bit_rate=self.stated_bit_rate,
        )

    def to_json(self) -> Json:
        stored = asdict(self)
        if self.stated_bit_rate is None:
            del stored["stated_bit_rate"]
        return stored


@dataclass(kw_only=True)
class MetricEntry:
    """What scoring must know of a metric that a user wrote. Its values are in the records."""

    low: Number | None = None
    high: Number | None = None
    higher_is_better: bool = True
    binary: bool = False
    code: str = ""
    """A hash that tells it from another metric of its name."""

    @classmethod
    def of(cls, metric: "OwnMetric") -> Self:
        scale = metric.scale
        low, high = (bound if math.isfinite(bound) else None for bound in (scale.floor, scale.ceiling))
        return cls(
            low=low, high=high, higher_is_better=scale.higher_is_better, binary=scale.binary, code=metric.code
        )

    def to_scale(self) -> Scale:
        floor = -math.inf if self.low is None else self.low
        return Scale(floor, math.inf if self.high is None else self.high, self.higher_is_better, self.binary)

    def to_json(self) -> Json:
        return asdict(self)


@dataclass(kw_only=True)
class Reused:
    """How many outcomes the last command took from earlier ones, and when those were made."""

    count: int
    oldest: str | None = None
    newest: str | None = None

    def to_json(self) -> Json:
        return asdict(self)


@dataclass(kw_only=True)
class AgainstEntry:
    """The last command's verdict. It is stored, since the earlier run may change or go."""

    result: Against
    notes: list[str]


@dataclass(kw_only=True)
class UntilEntry:
    """Where the last command's `--until` ended."""

    goal: str
    met: bool
    looks: int
    """How many were taken."""
    level: float
    """The chance that an interval may miss at the last of them."""
    planned_items: int
    saved_items: int
    saved_cost: float | None
    """At the mean cost of the items that were asked."""

    @property
    def stopped_early(self) -> bool:
        return self.saved_items > 0

    def to_json(self) -> Json:
        return {"stopped_early": self.stopped_early, **asdict(self)}


@dataclass(kw_only=True)
class Manifest:
    benchmark: str
    table: TableEntry | None = None
    codec: CodecEntry | None = None
    system: SystemEntry
    settings: Settings
    data: DataEntry
    judges: dict[str, JudgeEntry] = field(default_factory=dict)
    """Judges and aligners, by the id that their records carry in their stage. Stored as `reviewers`."""
    spoken: bool = False
    """Whether the model was asked to speak, or has done so. The folder's writer keeps it true."""
    recogniser: RecogniserEntry | None = None
    """The `--asr` that was named last. It is no setting, so another keeps the folder and its audio."""
    sound_metrics: dict[str, RecogniserEntry] = field(default_factory=dict)
    """For speech synthesis, what measures each metric of the sound. They are no setting either."""
    metrics: dict[str, MetricEntry] = field(default_factory=dict)
    """Users' own, by name. They are no setting, so adding or changing one keeps the folder."""
    variants: list[str] = field(default_factory=list)
    """Besides the original: controls, codecs that the audio went through, and degradations."""
    stages: dict[str, StageEntry] = field(default_factory=dict)
    """By `stage_group`."""
    inputs: list[str] = field(default_factory=list)
    """The prompt files, source files and weights that were read, which no export may replace."""
    reused: Reused | None = None
    against: AgainstEntry | None = None
    until: UntilEntry | None = None
    normaliser: str | None = None
    keywords: list[str] = field(default_factory=list)
    gap_tags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    loaded: Json = field(default_factory=dict)
    """By `stage_group`, what a local model chose as it loaded: device, dtype, library versions."""
    versions: Json = field(default_factory=dict)
    created: str = ""
    fresh_since_s: float = 0.0
    """When `--fresh` was last given, in Unix time. Other runs' older replies are not reused."""
    finished: bool = False
    """Whether the last command on the run came to its end."""

    @property
    def stopped_early(self) -> bool:
        return self.until is not None and self.until.stopped_early

    @property
    def declared(self) -> DeclaredEntry | None:
        return None if self.table is None else self.table.declared

    @property
    def added_metrics(self) -> dict[str, MetricEntry]:
        """Those that `--metrics` named, as opposed to the benchmark."""
        of_benchmark = self.declared.own_metrics if self.declared else []
        return {name: entry for name, entry in self.metrics.items() if name not in of_benchmark}

    @classmethod
    def for_synthetic_set(cls, settings: Mapping[str, Any]) -> "Manifest":
        return _SyntheticSetManifest(
            benchmark="synth",
            system=SystemEntry(name="", spec=""),
            settings=Settings(),
            data=DataEntry(available=0),
            design=dict(settings),
        )

    def to_json(self) -> Json:
        return {
            "format": 2 if self.spoken else 1,
            "benchmark": self.benchmark,
            "table": _json_of(self.table),
            "codec": _json_of(self.codec),
            "system": self.system.to_json(),
            "settings": self.settings.to_json(),
            "data": self.data.to_json(),
            "reviewers": {key: judge.to_json() for key, judge in self.judges.items()},
            "variants": self.variants,
            "stages": {group: stage.to_json() for group, stage in self.stages.items()},
            "inputs": self.inputs,
            "reused": _json_of(self.reused),
            "normaliser": self.normaliser,
            "keywords": self.keywords,
            "gap_tags": self.gap_tags,
            "notes": self.notes,
            "loaded": self.loaded,
            "versions": self.versions,
            "created": self.created,
            "fresh_since_s": self.fresh_since_s,
            "finished": self.finished,
            **_if_set(
                {"sound_metrics": {name: asdict(by) for name, by in self.sound_metrics.items()} or None}
            ),
            **_if_set({"against": self.against and asdict(self.against), "until": _json_of(self.until)}),
            **_if_set({"metrics": {name: each.to_json() for name, each in self.metrics.items()} or None}),
            **(
                {"spoken": True, "recogniser": self.recogniser and asdict(self.recogniser)}
                if self.spoken
                else {}
            ),
        }

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        """Raises ValueError with the place of the first part that does not fit."""
        import msgspec

        manifest = msgspec.convert(stored, cls)
        manifest.judges = msgspec.convert(stored, _StoredJudges).get("reviewers", {})
        return manifest


class _StoredJudges(TypedDict, total=False):
    reviewers: dict[str, JudgeEntry]


@dataclass(kw_only=True)
class _SyntheticSetManifest(Manifest):
    """The work folder of `earmark synth` is written like a run. With no system or data, it opens as none."""

    design: Json

    def to_json(self) -> Json:
        return super().to_json() | {"system": {}, "settings": self.design, "data": {}}


def _json_of(
    part: PriceEntry | SystemEntry | TableEntry | CodecEntry | Reused | UntilEntry | None,
) -> Json | None:
    return None if part is None else part.to_json()


def _if_set(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def benchmark_title(manifests: Sequence[Manifest]) -> str:
    """For a heading over these runs. A digest gives way to its file's name, if that says anything."""
    benchmark = manifests[0].benchmark
    if not re.fullmatch(f"{UNNAMED_PREFIX}[0-9a-f]{{8}}", benchmark):
        return benchmark
    files = {each.settings.data or "" for each in manifests}
    stem, *others = {PurePath(file).stem for file in files}
    is_a_systems = any(each.system.file in files for each in manifests)
    if stem and not (others or is_a_systems or _SAYS_NOTHING.fullmatch(stem)):
        return stem
    return f"{max(each.data.available for each in manifests):,}-item test set"
