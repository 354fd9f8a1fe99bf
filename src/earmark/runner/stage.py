"""One system's pass over its jobs: reuse what is stored, prepare the rest, and record each outcome."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from earmark.data.clips import Prefetcher, change_stamp, read_clip
from earmark.digest import digest_bytes, digest_file
from earmark.errors import ItemError
from earmark.media.audio import channels_cancel
from earmark.media.convert import convert
from earmark.media.limits import longest_speech_s
from earmark.models.base import LocalModel
from earmark.models.system import System
from earmark.runner.generations import NAMED, PRECISION, model_named_in
from earmark.runner.job import Job, Turns
from earmark.runner.reuse import Reusable
from earmark.runner.stopping import CircuitBreaker
from earmark.store.artifacts import ArtifactCache
from earmark.store.folder import RunWriter
from earmark.store.hashes import request_hash
from earmark.store.records import key_of
from earmark.store.speech import hold_speech, save_speech
from earmark.types import ANSWER, Clip, Outcome, Part, Record, Reply, Request, Turn

Setup = Callable[[], Mapping[str, Any]]
"""Work that comes before a stage's first request. What it returns is kept in the manifest."""

_LONGEST_REPLY_CHARACTERS = 2_000_000


@dataclass(frozen=True, slots=True)
class Ready:
    """A request that can be sent, with the record that awaits its outcome."""

    job: Job
    request: Request
    record: Record


class Stage:
    """`prepare` may be called from any thread; the other methods, from one at a time."""

    def __init__(
        self,
        group: str,
        system: System,
        writer: RunWriter,
        reusable: Reusable,
        breaker: CircuitBreaker,
        artifacts: ArtifactCache | None,
        setup: Setup | None,
        on_done: Callable[[], None],
    ) -> None:
        self.system = system
        self.prefetcher = Prefetcher()
        self.reported = reusable.reported
        self._group = group
        self._writer = writer
        self._generation = reusable.generation
        self._cache = reusable.cache
        self._breaker = breaker
        self._artifacts = artifacts
        self._setup = setup
        self._on_done = on_done
        self._loaded: dict[str, Any] = {}
        self._checks_precision = False
        self._wasted: Counter[str] = Counter()
        self._hashing = threading.Lock()
        self._file_hashes: dict[str, str] = {}

    @property
    def halted(self) -> bool:
        """Whether to send nothing more. Requests in flight still finish, and are recorded."""
        return self._breaker.out_of_budget

    def look_up(self, job: Job) -> Record | None:
        """A stored outcome, if one can be found without reading any media."""
        if not self._cache.has_replies:
            return None
        try:
            stamps = [_stamp_of(clip) for clip in job.clips]
        except ItemError:
            return None
        hashes = [self._cache.media_hash(stamp) for stamp in stamps]
        stored = None if None in hashes else self._stored(job, self._hash(job, hashes))
        return stored and _reused_for(job, stored, stamps)

    def prepare(self, job: Job) -> Ready | Record:
        """Read, hash, check and convert the job's clips. A record means that there is nothing to send."""
        clips, stamps, sources, hashes = job.clips, [], [], []
        for clip in clips:
            try:
                stamps.append(_stamp_of(clip))  # before reading, so that a change in between is noticed later
                sources.append(read_clip(clip, self.prefetcher))
                hashes.append(self._hash_source(sources[-1], stamps[-1]))
            except (ItemError, OSError) as error:
                return job.failure(f"{clip}: {error}")
        hashed = self._hash(job, hashes)
        stored = self._stored(job, hashed)
        if stored and not _was_made_from_silence(stored, clips, stamps, sources):
            return _reused_for(job, stored, stamps)
        converted, media = [], []
        for clip, clip_stamp, source, source_hash in zip(clips, stamps, sources, hashes, strict=True):
            try:
                made = convert(source, source_hash, clip, self.system.accepts, self.system.long_audio)
            except ItemError as error:
                return job.failure(f"{clip}: {error}")
            converted.append(made.parts)
            media.append({"hash": source_hash, **_stamp_field(clip_stamp), **made.sent})
        request = _assemble(job, converted)
        words = "\n".join(part for part in (*request.parts, *job.input_key) if isinstance(part, str))
        said: Turns = tuple(Turn(turn.role, (turn.text,)) for turn in request.history)
        said = _with_example_clips(said, job)
        record = Record(*job.key, job.basis, hashed, words, tuple(media), system=request.system, history=said)
        return Ready(job, request, record)

    def set_up(self) -> None:
        """Call when a request is ready to be sent. Only the first call does anything."""
        setup, self._setup = self._setup, None
        if setup is not None:
            self._save_loaded(setup())

    def keep_precision(self, model: LocalModel) -> None:
        """Hold the model to the precision in which it made the stored replies."""
        self._checks_precision = model.has_precision
        if model.has_precision and PRECISION in self.reported.known:
            model.keep_precision(self.reported.known[PRECISION])

    def note_loaded(self, details: Mapping[str, Any]) -> None:
        """Call with what each copy of the model chose as it loaded."""
        if self._checks_precision:  # a cluster's workers may have different devices
            self.reported.check(PRECISION, details.get(PRECISION))
        self._save_loaded(details)

    def note_wasted(self, usage: Mapping[str, int]) -> None:
        """What a failed attempt cost. The budget is charged now, and the next reply's record holds it."""
        self._breaker.see_wasted(usage)
        self._wasted += Counter(usage)

    def finish(self, ready: Ready, outcome: Reply | Outcome | ItemError, latency_s: float) -> None:
        """Record what came of a request. Raises StoppedError if going on would only waste time or money."""
        record = replace(ready.record, latency_s=round(latency_s, 4), time_s=round(time.time(), 3))
        if isinstance(outcome, Outcome):
            if outcome.artifact is not None and self._artifacts is not None and record.request:
                self._artifacts.put(record.request, outcome.artifact)
            outcome = outcome.reply
        if isinstance(outcome, ItemError):
            record = replace(record, error=str(outcome) or type(outcome).__name__)
        else:
            if self.system.names_its_model:
                self.reported.check(NAMED, model_named_in(outcome))
            record = self._with_speech(_with_reply(record, outcome, ready.job), ready.job)
        self.keep(self._with_wasted_usage(self._with_earlier_usage(record)))
        self._breaker.see(record)

    def keep(self, record: Record) -> None:
        if record.reply is not None:
            self.reported.confirm()
        self._writer.append(record)
        self._on_done()

    def _save_loaded(self, details: Mapping[str, Any]) -> None:
        if details:
            self._loaded |= details
            self._writer.run.manifest.loaded[self._group] = dict(self._loaded)
            self._writer.save_manifest()

    def _with_speech(self, record: Record, job: Job) -> Record:
        """The reply's audio goes to the run's folder, before the record that names it."""
        if (reply := record.reply) is None or reply.audio is None:
            return record
        record = replace(record, reply=replace(reply, audio=None))
        if job.stage != ANSWER and job.request.reply != "audio":
            error = "it replied with audio alone, where text is needed"
            return record if reply.text else replace(record, reply=None, error=error)
        try:
            speech = save_speech(self._writer.run.folder, reply.audio, longest_speech_s(job.request.say))
        except ItemError as error:
            return replace(record, reply=None, error=f"its audio cannot be read: {error}")
        return replace(record, speech=speech)

    def _with_earlier_usage(self, record: Record) -> Record:
        """A verdict that could not be read was paid for too."""
        earlier = self._writer.run.records.get(key_of(record))
        if earlier is None or earlier.request != record.request or not earlier.error:
            return record
        if earlier.reply is None or record.reply is None:
            return record
        usage = Counter(earlier.reply.usage) + Counter(record.reply.usage)
        return replace(record, reply=replace(record.reply, usage=dict(usage)))

    def _with_wasted_usage(self, record: Record) -> Record:
        """Only in units that the service reports, or an estimate would pass for the whole bill."""
        if record.reply is None or not self._wasted:
            return record
        usage = {name: count + self._wasted.pop(name, 0) for name, count in record.reply.usage.items()}
        return replace(record, reply=replace(record.reply, usage=usage))

    def _hash(self, job: Job, media_hashes: Sequence[str | None]) -> str:
        answers = job.key if job.stage == ANSWER else None
        return request_hash(
            self.system.fingerprint,
            self._generation,
            job.request,
            job.content,
            media_hashes,
            answers,
            job.history,
            job.examples,
        )

    def _hash_source(self, source: bytes | Path, clip_stamp: str | None) -> str:
        if isinstance(source, bytes):
            return digest_bytes(source)
        with self._hashing:  # many items may cut spans from one long recording
            if clip_stamp is None:
                return digest_file(source)
            if clip_stamp not in self._file_hashes:
                self._file_hashes[clip_stamp] = self._cache.media_hash(clip_stamp) or digest_file(source)
            return self._file_hashes[clip_stamp]

    def _stored(self, job: Job, hashed: str) -> Record | None:
        stored = self._cache.reply_to(job.key, hashed)
        if stored is None or (self._artifacts is not None and not self._artifacts.has(hashed)):
            return None
        if stored.speech and not hold_speech(self._writer.run.folder, stored.speech, self._cache.lenders):
            return None
        return stored


def _reused_for(job: Job, stored: Record, stamps: Sequence[str | None]) -> Record:
    """With the stamps that its files have now, so that the next command need not read them."""
    media = tuple({**sent, **_stamp_field(stamp)} for sent, stamp in zip(stored.media, stamps, strict=False))
    return replace(job.sharing(stored), media=media, history=_with_example_clips(stored.history, job))


def _with_example_clips(said: Turns, job: Job) -> Turns:
    """An example need not be among the run's items, so only the record can tell where its clips are."""
    shown: Iterator[Turn[str | Clip]] = (
        Turn(turn.role, (turn.text, *(replace(clip, data=None) for clip in example.clips)))
        for turn, example in zip(said, job.examples, strict=False)
    )
    return *shown, *said[len(job.examples) :]


def _was_made_from_silence(
    stored: Record, clips: Sequence[Clip], stamps: Sequence[str | None], sources: Sequence[bytes | Path]
) -> bool:
    """Before channels that cancel were inverted, the same request sent the model no sound."""
    return any(
        clip.kind != "silent_video"
        and "inverted_channels" not in sent
        and (stamp is None or stamp != sent.get("stamp"))
        and channels_cancel(source, clip.start_s, clip.end_s)
        for clip, sent, stamp, source in zip(clips, stored.media, stamps, sources, strict=False)
    )


def overlong(reply: Reply) -> str | None:
    """Why a runaway reply is neither stored nor scored; None for any other."""
    if len(reply.text) <= _LONGEST_REPLY_CHARACTERS:
        return None
    return f"the reply is longer than the limit of {_LONGEST_REPLY_CHARACTERS:,} characters"


def _with_reply(record: Record, reply: Reply, job: Job) -> Record:
    if excess := overlong(reply):
        return replace(record, error=excess)
    if job.readable and (reply.finish == "refused" or not job.readable(reply.text)):
        return replace(record, reply=reply, error=_no_verdict(reply))
    return replace(record, reply=reply)


def _no_verdict(reply: Reply) -> str:
    if reply.finish == "length":
        return "no verdict before the token limit; add max_tokens=4096 to that model's SPEC"
    return f'no verdict could be read in "{" ".join(reply.text.split())[:80]}"'


def _stamp_of(clip: Clip) -> str | None:
    text = change_stamp(clip)
    return None if text is None else digest_bytes(text.encode(errors="backslashreplace"))[:16]


def _stamp_field(clip_stamp: str | None) -> dict[str, str]:
    return {} if clip_stamp is None else {"stamp": clip_stamp}


def _assemble(job: Job, converted: Sequence[Sequence[Part]]) -> Request:
    media = iter(converted)

    def filled(turn: Turn[str | Clip]) -> Turn[Part]:
        made = ((part,) if isinstance(part, str) else next(media) for part in turn.parts)
        return Turn(turn.role, tuple(chain.from_iterable(made)))

    last, *earlier = map(filled, job.turns)
    parts, history, examples = list(last.parts), earlier[: len(job.history)], earlier[len(job.history) :]
    if job.reminder:
        parts[-1] = f"{parts[-1]}\n\n{job.reminder}"
    return replace(job.request, parts=tuple(parts), history=(*examples, *history))
