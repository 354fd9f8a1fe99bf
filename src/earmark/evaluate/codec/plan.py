"""A plan for each codec on each corpus: its items, its folder, and a step for each axis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from earmark.arguments import PathLike
from earmark.benchmarks.audiocodecbench.corpus import Corpus
from earmark.benchmarks.audiocodecbench.layout import (
    PERPLEXITY,
    PROBES,
    RECONSTRUCTION,
    STABILITY,
    CodecLayout,
)
from earmark.benchmarks.audiocodecbench.registry import find_corpora
from earmark.benchmarks.audiocodecbench.splits import (
    SPLITS,
    TEST,
    TRAIN,
    check_disjoint,
    complete_splits,
    in_split,
)
from earmark.benchmarks.base import Dataset
from earmark.benchmarks.selection import sample
from earmark.codecs.files import FolderCodec
from earmark.codecs.registry import OpenedCodec, open_codecs
from earmark.codecs.units import NeedsTraining
from earmark.data.encoding import using_encoding
from earmark.digest import digest
from earmark.errors import InputError, concerning
from earmark.evaluate.codec.coding import CodebookTraining
from earmark.evaluate.codec.evaluation import CodecEvaluation
from earmark.evaluate.codec.metrics import MetricSet, choose_metrics, open_own_metrics
from earmark.evaluate.codec.options import CodecOptions
from earmark.evaluate.codec.probes import run_probes
from earmark.evaluate.codec.reconstruction import run_reconstruction
from earmark.evaluate.codec.tokens import run_perplexity, run_stability
from earmark.evaluate.execute import ShowProgress, execute_all
from earmark.evaluate.plan import Plan, Step, describe_run, plan_each, run_folder
from earmark.evaluate.resolve import ResolvedBenchmark, select_items
from earmark.extras import require
from earmark.results.run import Run
from earmark.scoring.own_metrics import OwnMetric
from earmark.store.hashes import codec_departures
from earmark.store.manifest import CodecEntry, MetricEntry, Settings, SystemEntry
from earmark.training.perplexity import default_preset
from earmark.types import CodecTraits, Item, Skipped

_STEPS = {
    RECONSTRUCTION: run_reconstruction,
    STABILITY: run_stability,
    PERPLEXITY: run_perplexity,
    PROBES: run_probes,
}
_TRAINED_AXES = (PERPLEXITY, PROBES)


@dataclass(frozen=True, kw_only=True)
class _ResolvedCorpus(ResolvedBenchmark):
    corpus: Corpus
    axes: Sequence[str]
    """The wanted ones that it serves, and those that no corpus does, so that the run can say so."""


class _CannotTrainError(InputError):
    """There is no torch, or there are too few clips."""


def evaluate_codecs(
    codecs: Sequence[object], sources: Sequence[PathLike], options: CodecOptions, show: ShowProgress
) -> Iterator[Run | Skipped]:
    """Plan each codec's run on each corpus now. The runs are carried out as the result is iterated."""
    if not codecs or not sources:
        raise InputError("Name at least one codec, and audio for it with --data.")
    with using_encoding(options.encoding):
        opened, own = open_codecs(codecs), open_own_metrics(options)
        planned = plan_each(
            _resolve_corpora(sources, opened, options),
            lambda resolved, dataset: [_plan(codec, resolved, dataset, own, options) for codec in opened],
        )
    return execute_all(_codec_by_codec(planned, len(opened)), options, show)


def _resolve_corpora(
    sources: Sequence[PathLike], codecs: Sequence[OpenedCodec], options: CodecOptions
) -> Iterator[_ResolvedCorpus]:
    """Those that serve one of the wanted axes."""
    wanted = options.wanted_axes
    found = []
    for source in sources:
        with concerning(source):
            found.append(find_corpora(source if isinstance(source, str) else Path(source), options.columns))
    corpora = [(corpus, len(group) > 1) for group in found for corpus in group if {*corpus.axes} & {*wanted}]
    if not corpora:
        hint = " For probes, a table needs the columns label and split." if PROBES in wanted else ""
        raise InputError(f"--data: no source serves {' or '.join(wanted)}.{hint}")
    served = {axis for corpus, _ in corpora for axis in corpus.axes}
    for corpus, in_suite in corpora:
        axes = [axis for axis in wanted if axis in corpus.axes or axis not in served]
        if in_suite and all(_lack(axis, codec.codec.traits, corpus) for axis in axes for codec in codecs):
            continue  # no download for a corpus on which there is nothing to measure
        yield _ResolvedCorpus(
            benchmark=corpus.benchmark,
            local=corpus.local,
            where=options.filters,
            gap_tags=options.gap_tags,
            in_suite=in_suite,
            corpus=corpus,
            axes=axes,
        )


def _codec_by_codec(planned: Sequence[Plan | Skipped], codecs: int) -> list[Plan | Skipped]:
    """They were planned corpus by corpus, so that each is read once."""
    skipped = [each for each in planned if isinstance(each, Skipped)]
    plans = [each for each in planned if isinstance(each, Plan)]
    return [*skipped, *(plan for first in range(codecs) for plan in plans[first::codecs])]


def _plan(
    opened: OpenedCodec,
    resolved: _ResolvedCorpus,
    dataset: Dataset,
    own: Sequence[OwnMetric],
    options: CodecOptions,
) -> Plan:
    codec, corpus = opened.codec, resolved.corpus
    if isinstance(codec, FolderCodec) and corpus.local in codec.folder.parents:
        raise InputError(
            f"{codec.folder} lies inside {corpus.local}, so its files count as originals. Move it out."
        )
    lacking = {axis: reason for axis in resolved.axes if (reason := _lack(axis, codec.traits, corpus))}
    axes = [axis for axis in resolved.axes if axis not in lacking]

    items, notes = select_items(resolved, dataset, options), list[str]()
    seeded_splits = not in_split(items, TEST)
    trained = [axis for axis in axes if axis in _TRAINED_AXES]
    try:
        if trained or (isinstance(codec, NeedsTraining) and axes):
            items, notes = _ready_to_train(items, corpus, options.seed)
    except _CannotTrainError as error:
        # Only what the user asked for by name is worth stopping for.
        if options.chosen_axes or isinstance(codec, NeedsTraining) or trained == axes:
            raise
        axes = [axis for axis in axes if axis not in trained]
        notes = [f"Left out: {', '.join(trained)}. {error}"]
    items = _with_axes(items, corpus, axes, options.seed)

    evaluation = CodecEvaluation(
        opened=opened,
        corpus=corpus,
        items=items,
        seeded_splits=seeded_splits,
        metric_set=choose_metrics(corpus, items, own, options) if RECONSTRUCTION in axes else MetricSet(),
        preset=(options.preset or default_preset()) if PERPLEXITY in axes else None,
        options=options,
        layout=CodecLayout(
            group_by=list(corpus.benchmark.grouping.tags),
            not_applicable=lacking,
            stated_bit_rate=opened.stated_bit_rate,
            first_codebook=codec.identity.get("codebooks") == 1,
        ),
        codebook_training=(
            CodebookTraining(codec, in_split(items, TRAIN), options.seed)
            if isinstance(codec, NeedsTraining)
            else None
        ),
    )
    system = SystemEntry(
        name=opened.label, spec=opened.spec, size=opened.size, fingerprint=opened.provenance.fingerprint
    )
    settings = _settings(evaluation, resolved.axes, probes=PROBES in axes)
    manifest = describe_run(resolved, dataset, items, system, settings, options)
    manifest.codec = CodecEntry.of(evaluation.layout)
    manifest.metrics = {metric.name: MetricEntry.of(metric) for metric in evaluation.metric_set.own}
    manifest.notes += [*notes, *evaluation.metric_set.notes, *options.unused]
    if opened.stated_bit_rate and RECONSTRUCTION in axes:
        manifest.notes.append("The bit rate was stated, and not measured.")
    manifest.notes += [f"{axis.capitalize()}: not applicable, as {why}." for axis, why in lacking.items()]

    steps: list[Step] = [partial(_STEPS[axis], evaluation) for axis in axes]
    if not opened.provenance.files.are_all:  # no later command will know that the codec is the same
        steps.append(lambda _: evaluation.discard_checkpoints())
    return Plan(run_folder(manifest, items, options.out_folder), manifest, items, steps)


def _lack(axis: str, traits: CodecTraits, corpus: Corpus) -> str | None:
    """Why an axis does not apply. The codec's lack comes first, since other data would not help."""
    if axis == RECONSTRUCTION and not traits.reconstructs:
        return "the codec has no decoder"
    if axis == PROBES and not (traits.embeddings or traits.tokens):
        return "the codec has no embeddings or token ids"
    if axis in (STABILITY, PERPLEXITY) and not traits.tokens:
        return "the codec has no token ids"
    if axis not in corpus.axes:
        return "the data has no labels and splits" if axis == PROBES else "the data is not meant for it"
    return None


def _ready_to_train(items: Sequence[Item], corpus: Corpus, seed: int) -> tuple[Sequence[Item], list[str]]:
    """The items in three splits, and notes on any split that had to be made."""
    try:
        require("codecs", "torch", "transformers", needed_for="Training on a codec's output")
    except InputError as error:
        raise _CannotTrainError(str(error)) from None
    items, notes = complete_splits(items, seed)
    if empty := [split for split in SPLITS if not in_split(items, split)]:
        raise _CannotTrainError(f"{corpus.name} has too few clips to make a {empty[0]} split.")
    check_disjoint(((item, item.clips) for item in items), str(corpus.local or corpus.name))
    return items, notes


def _with_axes(items: Sequence[Item], corpus: Corpus, axes: Sequence[str], seed: int) -> list[Item]:
    """Each item lists the axes that score it."""
    scored = {}
    for axis in axes:
        pool = in_split(items, TEST) if axis in _TRAINED_AXES else items
        scored[axis] = {item.id for item in sample(pool, None, corpus.axis_limits.get(axis), None, seed)}
    return [
        replace(item, source={**item.source, "axes": [axis for axis in axes if item.id in scored[axis]]})
        for item in items
    ]


def _settings(evaluation: CodecEvaluation, wanted_axes: Sequence[str], *, probes: bool) -> Settings:
    """What names the run's folder, beside the codec and the data."""
    options, asr, voices = evaluation.options, evaluation.metric_set.asr, evaluation.metric_set.speaker_model
    return Settings(
        axes=list(wanted_axes),
        metrics=evaluation.metric_set.metrics,
        recogniser=f"{asr.label} [{asr.fingerprint[:8]}]" if asr else None,
        speaker_model=f"{voices.label} [{digest(dict(voices.identity))[:8]}]" if voices else None,
        preset=evaluation.preset,
        probe=[options.heads, options.probe_epochs] if probes else None,
        departures=codec_departures(
            voices.identity["scheme"] if voices else None,
            evaluation.preset,
            options.probe_epochs if probes else None,
        ),
    )
