"""What makes a comparison less than like for like."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from earmark.digest import digest
from earmark.results.compare.entries import Entry
from earmark.results.compare.overlap import Overlap, heard_under
from earmark.results.formatting import format_count
from earmark.results.scores import judge_names
from earmark.store.stages import ALIGN, JUDGE
from earmark.text import listed


@dataclass(frozen=True, slots=True)
class Flag:
    """A warning. The JSON lists these under `flags`."""

    benchmark: str | None
    kind: str
    message: str


def flag_settings(benchmark: str, entries: Sequence[Entry]) -> Iterator[Flag]:
    """A flag for each setting on which the runs of one benchmark disagree."""
    own_metrics = dict.fromkeys(name for entry in entries for name in entry.manifest.metrics)
    settings = list(_SETTINGS.items())
    settings += [("metric", (f"code for {name}", partial(_code, name))) for name in own_metrics]
    for kind, (plural, describe) in settings:
        labels = defaultdict(list)
        for entry in entries:
            if (setting := describe(entry)) is not None:
                labels[setting].append(entry.label)
        if len(labels) > 1:
            sides = "; ".join(f"{setting} for {listed(names)}" for setting, names in labels.items())
            yield Flag(benchmark, kind, f"The runs on {benchmark} have different {plural}: {sides}.")


def flag_variants(
    benchmark: str, overlaps: Mapping[tuple[Entry, Entry], Overlap], variants: Sequence[str]
) -> Iterator[Flag]:
    """Variants are matched by name, which two codecs or two seeds of noise can share."""
    entries = {entry for pair in overlaps for entry in pair}
    for variant in variants:
        heard = {entry: heard_under(variant, entry) for entry in entries}
        unlike = [
            f"{a.label} and {b.label}"
            for (a, b), overlap in overlaps.items()
            if any(
                heard[b].get(item, ours) != ours
                for item, ours in heard[a].items()
                if item not in overlap.changed
            )
        ]
        if unlike:
            message = (
                f"On {benchmark}, {variant} is not the same for {'; '.join(unlike)}. "
                "It was made with another seed, codec or recogniser, or among other items."
            )
            yield Flag(benchmark, "variants", message)


def flag_items(benchmark: str, overlaps: Mapping[tuple[Entry, Entry], Overlap]) -> Iterator[Flag]:
    """One flag for all the pairs whose items differ in the same way."""
    sides: dict[Overlap, tuple[dict[str, None], dict[str, None]]] = {}
    for (a, b), overlap in overlaps.items():
        if overlap.changed or overlap.only_a or overlap.only_b:
            former, latter = sides.get(mirrored := _mirror(overlap), ({}, {}))
            if b.label in former or a.label in latter:
                a, b, overlap = b, a, mirrored
            former, latter = sides.setdefault(overlap, ({}, {}))
            former[a.label] = latter[b.label] = None
    for overlap, (first, second) in sides.items():
        facts = {
            "changed under the same id": len(overlap.changed),
            "only in the former": overlap.only_a,
            "only in the latter": overlap.only_b,
        }
        found = listed(f"{count:,} {fact}" for fact, count in facts.items() if count)
        outcome = (
            f"Differences rest on the {overlap.shared:,} that both hold"
            if overlap.shared
            else "None is in both"
        )
        apart = f"{listed(first)} (the former) and {listed(second)} (the latter)"
        message = f"The items of {benchmark} differ between {apart}: {found}. {outcome}."
        yield Flag(benchmark, "changed_items" if overlap.changed else "subset", message)


def flag_absent(benchmark: str, entries: Sequence[Entry]) -> Iterator[Flag]:
    for entry in entries:
        if entry.absent:
            message = (
                f"The file of {entry.label} lacks {format_count(len(entry.absent), 'item')} of {benchmark} "
                "that another run holds. What is missing gets the worst score in ranks and differences. "
                f"If the file is a sample, score it with --limit {len(entry.items)}."
            )
            yield Flag(benchmark, "missing", message)


def flag_unheard(benchmark: str, entries: Sequence[Entry]) -> Iterator[Flag]:
    for entry in entries:
        if entry.manifest.spoken and (facts := entry.run.facts.speech) and facts.untranscribed:
            message = (
                f"The recogniser gave no transcript for {format_count(facts.untranscribed, 'item')} of "
                f"{entry.label} on {benchmark}. That is no fault of the system's, but ranks and differences "
                f"count them as failed. Run: earmark score {entry.run.folder} --asr SPEC"
            )
            yield Flag(benchmark, "recogniser_failed", message)


def _mirror(overlap: Overlap) -> Overlap:
    return Overlap(overlap.shared, overlap.changed, overlap.only_b, overlap.only_a)


def _prompt(entry: Entry) -> str | None:
    prompt = entry.manifest.settings.prompt
    if prompt is None:
        return "an unknown one (saved replies)" if entry.manifest.system.is_saved_replies else None
    if entry.manifest.settings.paper is not None:
        return "the authors'"
    # A user's benchmark may have been edited between two runs.
    is_fixed = prompt == entry.run.benchmark.prompt and entry.manifest.declared is None
    return "the benchmark's" if is_fixed else f"prompt {digest(prompt)[:6]}"


def _system_prompt(entry: Entry) -> str | None:
    settings = entry.manifest.settings
    if settings.prompt is None:
        return None
    if settings.system:
        return f"system prompt {digest(settings.system)[:6]}"
    return "none" if "no system prompt" in settings.departures else "the default"


def _shots(entry: Entry) -> str | None:
    settings = entry.manifest.settings
    if settings.prompt is None:
        return None
    return f"{settings.shots} chosen with seed {settings.seed}" if settings.shots else "none"


def _decoding(entry: Entry) -> str | None:
    decoding = entry.manifest.settings.decoding
    if decoding is None:
        return None
    return ", ".join(f"{name}={value}" for name, value in decoding.items() if value is not None) or "none"


def _judge(entry: Entry) -> str | None:
    used = {score_set.judge for score_set in entry.score_sets.values()}
    for judge_id, name in judge_names(entry.run.stored).items():
        if entry.manifest.judges[judge_id].stage == JUDGE and name in used:
            return f"{name} [{judge_id}]"
    return None


def _aligner(entry: Entry) -> str | None:
    return next((each.judge for each in entry.score_sets.values() if each.rule.needs == ALIGN), None)


def _reply_form(entry: Entry) -> str:
    return "speech" if entry.manifest.spoken else "text"


def _recogniser(entry: Entry) -> str | None:
    """That of spoken replies, or of a codec's output."""
    heard_by = entry.manifest.recogniser if entry.manifest.spoken else None
    return entry.manifest.settings.recogniser if heard_by is None else f"{heard_by.name} [{heard_by.id}]"


def _speaker_model(entry: Entry) -> str | None:
    voices = entry.manifest.sound_metrics.get("speaker_similarity")
    return entry.manifest.settings.speaker_model if voices is None else f"{voices.name} [{voices.id}]"


def _normaliser(entry: Entry) -> str:
    return entry.manifest.normaliser or "the default"


def _keywords(entry: Entry) -> str | None:
    terms = sorted(entry.manifest.keywords)
    return f"{len(terms):,} terms [{digest(terms)[:6]}]" if terms else None


def _averaging(entry: Entry) -> str | None:
    if entry.manifest.table is None:
        return None
    tags = entry.run.benchmark.average_over
    return f"the mean over {listed(tags)}" if tags else "all items pooled"


def _code(metric: str, entry: Entry) -> str | None:
    stored = entry.manifest.metrics.get(metric)
    return None if stored is None else f"version {stored.code[:6]}"


_SETTINGS: dict[str, tuple[str, Callable[[Entry], str | None]]] = {
    "revision": ("data revisions", lambda entry: entry.manifest.data.revision),
    "prompt": ("prompts", _prompt),
    "system_prompt": ("system prompts", _system_prompt),
    "shots": ("solved examples", _shots),
    "decoding": ("decoding settings", _decoding),
    "averaging": ("averages", _averaging),
    "judge": ("judges", _judge),
    "aligner": ("aligners", _aligner),
    "normaliser": ("normalisers", _normaliser),
    "keywords": ("keywords", _keywords),
    "media": ("media", lambda entry: entry.manifest.settings.media),
    "pictures": ("pictures", lambda entry: entry.manifest.settings.pictures),
    "recogniser": ("speech recognisers", _recogniser),
    "reply": ("kinds of reply", _reply_form),
    "speaker_model": ("speaker models", _speaker_model),
    "preset": ("language model presets", lambda entry: entry.manifest.settings.preset),
}
