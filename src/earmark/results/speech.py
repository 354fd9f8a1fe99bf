"""Spoken replies as they are scored: by what the run's recogniser heard."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from earmark.results.formatting import format_count
from earmark.store.folder import StoredRun
from earmark.store.stages import NOT_DONE, OWN_TEXT, heard_basis, heard_stage
from earmark.types import ANSWER, ORIGINAL, Item, Record

NOT_HEARD = "its speech has not been transcribed; name a recogniser with --asr"

_MOST_NAMED = 5
_FAULTS = {
    "missing": "with no audio",
    "silent": "silent or only noise",
    "endless": "endless",
    "broken": "with NaN or infinite samples",
}


def spoken_records(run: StoredRun) -> Iterator[tuple[Item, Record]]:
    """The replies of every variant as they are stored, with the model's own text."""
    items = {item.id: item for item in run.items}
    for record in run.records.values():
        item = items.get(record.item)
        if record.stage == ANSWER and record.reply and item and record.basis == item.fingerprint:
            yield item, record


def as_heard(run: StoredRun, record: Record) -> Record:
    """A spoken run's answer, with what was said as its text.

    Audio that is missing or has a fault says nothing, which counts against the system. Where the recogniser
    failed, the item fails, and keeps its `speech`.
    """
    if record.reply is None:
        return record
    if record.speech is None or record.speech.fault:
        return replace(record, reply=replace(record.reply, text=""))
    heard = _transcript(run, record)
    if heard is None or heard.error == NOT_DONE:
        return replace(record, reply=None, error=NOT_HEARD)
    if heard.reply is None or heard.reply.finish == "refused":
        why = heard.error or "it refused"
        return replace(record, reply=None, error=f"the recogniser failed on its speech: {why}")
    return replace(record, reply=replace(record.reply, text=heard.reply.text))


def own_text(run: StoredRun, record: Record) -> str:
    """What the model wrote beside the speech of an answer."""
    variant = ORIGINAL if record.variant == OWN_TEXT else record.variant
    stored = run.records.get((record.item, variant, ANSWER))
    return stored.reply.text if stored and stored.reply else ""


def fault_of(record: Record) -> str | None:
    """Why a spoken run's reply says nothing. A refusal is counted as that."""
    if record.reply is None or record.reply.finish == "refused":
        return None
    return record.speech.fault if record.speech else "missing"


def _transcript(run: StoredRun, record: Record) -> Record | None:
    if (recogniser := run.manifest.recogniser) is None:
        return None
    heard = run.records.get((record.item, record.variant, heard_stage(recogniser.id)))
    return heard if heard is not None and heard.basis == heard_basis(record) else None


@dataclass(frozen=True, slots=True)
class SpeechFacts:
    """Of the original variant. The JSON has it as `speech`."""

    recogniser: str | None
    duration_s: float
    faults: dict[str, int]
    """The system's, by kind."""
    untranscribed: int
    """Replies that the recogniser failed on, or has yet to hear."""
    transcribed_in_part: int
    """Replies that passed a limit of the recogniser's."""


def find_speech_facts(run: StoredRun) -> SpeechFacts | None:
    if not run.manifest.spoken:
        return None
    records = [record for _, record in spoken_records(run) if record.variant == ORIGINAL]
    faults = Counter(map(fault_of, records))
    transcripts = filter(None, (_transcript(run, record) for record in records))
    return SpeechFacts(
        recogniser=run.manifest.recogniser.name if run.manifest.recogniser else None,
        duration_s=round(sum(record.speech.duration_s for record in records if record.speech), 3),
        faults={kind: faults[kind] for kind in _FAULTS},
        untranscribed=sum(as_heard(run, record).reply is None for record in records),
        transcribed_in_part=sum(map(_is_partial, transcripts)),
    )


def _is_partial(transcript: Record) -> bool:
    is_cut = any(clip.get("cut_from_s") for clip in transcript.media)
    return transcript.reply is not None and (is_cut or transcript.reply.finish == "length")


def _say_which(run: StoredRun) -> str:
    faults = {item.id: fault_of(record) for item, record in spoken_records(run) if record.variant == ORIGINAL}
    if {*faults.values()} == {"missing"}:
        return (
            "No reply had audio. A function must return an earmark.Audio, and not a file's name; "
            "a server may need its dialect= in the SPEC."
        )
    named = [f"{item.id} ({fault})" for item in run.items if (fault := faults.get(item.id))]
    more = ", and others that `earmark export --format audio` lists" if named[_MOST_NAMED:] else ""
    return f"Nothing was said for {', '.join(named[:_MOST_NAMED])}{more}."


def note_speech(run: StoredRun, facts: SpeechFacts | None) -> Iterator[str]:
    if facts is None:
        return
    if facts.recogniser:
        beside = f" The variant {OWN_TEXT} scores what it wrote." if OWN_TEXT in run.manifest.variants else ""
        yield f"The replies were spoken, and are scored as {facts.recogniser} heard them.{beside}"
    if faults := [f"{count:,} {_FAULTS[kind]}" for kind, count in facts.faults.items() if count]:
        yield f"Warning: replies that count as saying nothing: {', '.join(faults)}."
        yield _say_which(run)
    originals = (record for _, record in spoken_records(run) if record.variant == ORIGINAL)
    if waiting := sum(as_heard(run, record).error == NOT_HEARD for record in originals):
        yield (
            f"Warning: the run ended before the speech of {format_count(waiting, 'item')} was transcribed. "
            f"The audio is saved. To transcribe it, run: earmark score {run.folder} --asr SPEC"
        )
    if failed := facts.untranscribed - waiting:
        yield (
            f"Warning: the recogniser gave no transcript of {format_count(failed, 'item')}, "
            f"which is no fault of the system's. To try again, run: earmark score {run.folder} --asr SPEC"
        )
    if facts.transcribed_in_part:
        items = format_count(facts.transcribed_in_part, "item")
        yield (
            f"Warning: the recogniser reached its limit on {items}, "
            "so words that the system said may be missing. Try another --asr."
        )
