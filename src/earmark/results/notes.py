"""What a reader must know before trusting a run's scores: first the facts, then the notes that word them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from earmark.models.prices import is_billed
from earmark.results.formatting import format_count
from earmark.results.scores import answer_record
from earmark.results.speech import SpeechFacts, find_speech_facts, note_speech
from earmark.results.synthesis import note_synthesis, speech_departures
from earmark.results.transcripts import note_transcripts
from earmark.results.usage import Spending, summarise_usage
from earmark.results.wording import Wording, judge_wording, model_wording
from earmark.scoring.aggregation import ItemScoreSet, own_value, rules_disagree
from earmark.store.folder import RECORDS
from earmark.store.manifest import Reused
from earmark.store.stages import PROBE, stage_kind
from earmark.types import ANSWER

if TYPE_CHECKING:
    from earmark.results.run import ScoredRun

_FEWEST_FOR_SAME_REPLY = 5
_FEW_CLUSTERS = 10
_MOST_FLAWS_NAMED = 10
_LARGE_RULE_GAP = 0.03
_FLAG_NOTES = {
    "truncated": "{} reached the token limit; max_tokens=N in the SPEC raises it.",
    "audio_cut": "{} with audio cut at the model's limit; long_audio=fail leaves such items out.",
    "no_sound": "{} with a video that has no sound track, so only pictures were sent.",
}


@dataclass(frozen=True, slots=True)
class Facts:
    """What both the notes and the JSON tell. Each takes a pass over the whole run."""

    flags: dict[str, int]
    spending: Spending
    disagreements: Counter[str] | None
    departures: list[str]
    prompt: Wording | None
    judge_prompt: Wording | None
    """That of the judge whose scores come first."""
    speech: SpeechFacts | None


def find_facts(run: "ScoredRun") -> Facts:
    ids = {item.id for item in run.items}
    spending = summarise_usage((r for r in run.records.values() if r.item in ids), run.manifest.stages)
    disagreements = _count_disagreements(run.score_sets) if run.scores else None
    judge = next((score.judge for score in run.scores if score.judge and run.benchmark.judge), None)
    wordings = model_wording(run), judge_wording(run, judge)
    speech = find_speech_facts(run.stored)
    return Facts(_count_flags(run), spending, disagreements, _find_departures(run), *wordings, speech)


def _count_flags(run: "ScoredRun") -> dict[str, int]:
    """How many items were answered from less than they hold, or with less than the model had to say."""
    items = {item.id: item for item in run.items}
    flagged: dict[str, set[str]] = {"truncated": set(), "audio_cut": set(), "no_sound": set()}
    for record in run.records.values():
        flags = {
            "truncated": record.reply and record.reply.finish == "length",
            "audio_cut": any(clip.get("cut_from_s") for clip in record.media),
            "no_sound": any(clip.get("no_sound") for clip in record.media),
        }
        for flag in filter(flags.get, flags):
            if record.item in items and items[record.item].fingerprint == record.basis:
                flagged[flag].add(record.item)
    return {flag: len(ids) for flag, ids in flagged.items()}


def _count_disagreements(score_sets: Sequence[ItemScoreSet]) -> Counter[str] | None:
    """The items that the official and the careful rule score differently, by a template for the cause."""
    careful = score_sets[0]
    wanted = "official", careful.rule.metric, careful.judge
    official = next((s for s in score_sets if (s.rule.name, s.rule.metric, s.judge) == wanted), None)
    if official is None:
        return None
    causes: Counter[str] = Counter()
    for ours, theirs in zip(careful.item_scores, official.item_scores, strict=True):
        if rules_disagree(ours, theirs):
            better = (own_value(ours) > own_value(theirs)) == careful.rule.scale.higher_is_better
            causes["official scores {} lower" if better else "official scores {} higher"] += 1
        elif ours.is_counted != theirs.is_counted:
            causes["official leaves out {}" if ours.is_counted else "careful leaves out {}"] += 1
    return causes


def _find_departures(run: "ScoredRun") -> list[str]:
    """Those that the user chose, then those that a service forced on some request."""
    found = [*run.manifest.settings.departures, *speech_departures(run.stored, run.benchmark)]
    for record in run.records.values():
        if record.reply and isinstance(forced := record.reply.details.get("departures"), list):
            kind = stage_kind(record.stage)
            found += [str(text) if kind == ANSWER else f"{text} ({kind})" for text in forced]
    return list(dict.fromkeys(found))


def write_notes(run: "ScoredRun") -> Iterator[str]:
    """Every note on a run, in the order in which they are shown."""
    manifest, damaged = run.manifest, run.stored.damaged_lines
    if not manifest.finished:
        yield "Warning: the last command on this run did not come to its end. Run it again."
    yield from manifest.against.notes if manifest.against else ()
    yield from manifest.notes
    if len(run.items) < manifest.data.available:
        yield f"This run holds {len(run.items):,} of the {manifest.data.available:,} items."
    yield from _on_reuse(manifest.reused)
    yield from _on_method(run)
    yield from note_speech(run.stored, run.facts.speech)
    yield from note_synthesis(run.stored, run.benchmark)
    for flag, count in run.facts.flags.items():
        if count:
            yield _FLAG_NOTES[flag].format(format_count(count, "item"))
    yield from _on_same_reply(run)
    yield from _on_spending(run)
    yield from _on_scores(run)
    yield from _on_gaps(run)
    if damaged:
        yield f"{RECORDS}: {len(damaged)} damaged lines skipped, from line {damaged[0]}."
    yield from note_transcripts(run.stored, run.score_sets, run.transcript_analysis)
    yield from _on_flaws(run.known_flaws)
    if run.audit:
        yield from run.audit.findings


def _on_reuse(reused: Reused | None) -> Iterator[str]:
    if reused and reused.count:
        minutes = dict.fromkeys(str(time)[:16].replace("T", " ") for time in (reused.oldest, reused.newest))
        yield (
            f"Stored outcomes reused: {reused.count:,}, from {' to '.join(minutes)} UTC. "
            "--fresh computes them anew."
        )


def _on_wording(wording: Wording | None, title: str, option: str) -> Iterator[str]:
    if wording and wording.used == "paper":
        yield f"{title}: the authors'" + (f", from {wording.source}." if wording.source else ".")
    elif wording and wording.used == "default" and wording.differs_from_paper:
        yield f"{title}: in Earmark's words. {option} paper sends the authors'."


def _on_method(run: "ScoredRun") -> Iterator[str]:
    yield from _on_wording(run.facts.prompt, "Prompt", "--prompt")
    yield from _on_wording(run.facts.judge_prompt, "Judge's prompt", "--judge-prompt")
    if run.facts.departures:
        yield f"It departs from the protocol: {', '.join(run.facts.departures)}."
    if (media := run.manifest.settings.media) not in (None, "both"):
        yield f"The model got only the {'sound' if media == 'audio' else 'pictures'}."
    if any(each.rule.metric == "wer" and stage_kind(each.rule.stage) != PROBE for each in run.score_sets):
        languages = sorted({item.language or "no stated language" for item in run.items})
        normaliser = run.manifest.normaliser or f"spoken words, in {', '.join(languages)}"
        yield f"Normaliser: {normaliser}."


def _on_same_reply(run: "ScoredRun") -> Iterator[str]:
    if run.manifest.system.spec.startswith("baseline:"):
        return
    records = (answer_record(run.stored, item) for item in run.items)
    replies = [record.reply.text.strip() for record in records if record and record.reply]
    if run.manifest.spoken and not any(replies):  # the notes on its speech say why
        return
    varied = len({(item.choices, item.references) for item in run.items}) > 1
    if len(replies) >= _FEWEST_FOR_SAME_REPLY and len(set(replies)) == 1 and varied:
        yield f'Warning: every clip got the same reply, "{replies[0][:60]}". Is the audio getting through?'


def _on_spending(run: "ScoredRun") -> Iterator[str]:
    spent = run.facts.spending
    billed = any(is_billed(stage.spec) for stage in run.manifest.stages.values())
    if not spent.usage or (spent.cost is None and not billed):
        return
    used = sum(map(Counter, spent.usage.values()), Counter[str]())
    amounts, prices = [], []
    if used.keys() - {"audio_seconds"} or not used:
        spoken = f", {count:,} of them speech" if (count := used["output_audio_tokens"]) else ""
        amounts.append(f"Tokens: {used['input_tokens']:,} in, {used['output_tokens']:,} out{spoken}.")
        prices.append("price_in, price_out and price_audio_out" if spoken else "price_in and price_out")
    if used["audio_seconds"]:
        amounts.append(f"Minutes of audio: {used['audio_seconds'] / 60:,.1f}.")
        prices.append("price_minute")
    cost = f"unknown (give {', or '.join(prices)} in the SPEC)" if spent.cost is None else f"{spent.cost:.4g}"
    yield f"{' '.join(amounts)} Cost: {cost}."


def _on_scores(run: "ScoredRun") -> Iterator[str]:
    manifest = run.manifest
    if not run.scores:
        if manifest.codec is None:
            yield "The answers are withheld, so there is no score. `earmark export` writes a submission."
        return
    # The transcripts of a user's data have their own note.
    if manifest.codec is None and not (manifest.table and run.benchmark.word_for_word):
        yield from _on_disagreements(run)
    if (clusters := run.scores[0].clusters) is not None:
        yield f"Intervals are clustered by speaker or recording: {clusters} clusters."


def _on_disagreements(run: "ScoredRun") -> Iterator[str]:
    causes, careful = run.facts.disagreements, run.scores[0]
    if causes is None:
        return
    if not causes:
        if careful.n:
            yield "The official and the careful rule agree on every item."
        return
    detail = ", ".join(cause.format(f"{count:,}") for cause, count in causes.most_common())
    yield f"The official and the careful rule disagree on {format_count(causes.total(), 'item')}: {detail}."
    wanted = "official", careful.metric, careful.judge
    official = next(score for score in run.scores if (score.rule, score.metric, score.judge) == wanted)
    apart = (
        careful.value is None
        or official.value is None
        or abs(careful.value - official.value) > _LARGE_RULE_GAP
    )
    if apart and run.benchmark.official_caveat:
        yield run.benchmark.official_caveat


def _on_gaps(run: "ScoredRun") -> Iterator[str]:
    for tag in run.manifest.gap_tags:
        if len({item.tags[tag] for item in run.items if tag in item.tags}) < 2:
            yield f"There is no gap by {tag}, since the items have only one such group."
    thin = (gap.tag for gap in run.gaps if gap.clusters and min(gap.clusters) < _FEW_CLUSTERS)
    for tag in dict.fromkeys(thin):
        yield (
            f"A {tag} group has few speakers or recordings. The t-tests count items as independent and so "
            "overstate the evidence; trust the gap's interval."
        )


def _on_flaws(flaws: Mapping[str, str]) -> Iterator[str]:
    if flaws:
        items = format_count(len(flaws), "item")
        yield f"The data set's own flaws leave {items} unanswerable, for every system alike."
    for item, flaw in list(flaws.items())[:_MOST_FLAWS_NAMED]:
        yield f"Known flaw, {item}: {flaw}."
