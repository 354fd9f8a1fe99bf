"""One model's pass over its jobs: reuse what is known, prepare the rest, and record each outcome."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.data.clips import read_clip, stamp
from earmark.data.downloads import Prefetcher
from earmark.digest import digest, digest_bytes, digest_file
from earmark.errors import ItemError
from earmark.media.convert import convert
from earmark.models.system import System
from earmark.runs.jobs import Job
from earmark.runs.memory import Memory
from earmark.runs.products import Product, Shelf
from earmark.runs.store import RunWriter, key_of
from earmark.runs.watch import Watch
from earmark.scoring.rules import ANSWER
from earmark.types import Clip, Part, Record, Reply, Request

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
        system: System,
        writer: RunWriter,
        memory: Memory,
        watch: Watch,
        shelf: Shelf | None,
        on_done: Callable[[], None],
    ) -> None:
        self.system = system
        self.prefetcher = Prefetcher()
        self._writer = writer
        self._memory = memory
        self._watch = watch
        self._shelf = shelf
        self._on_done = on_done
        self._hashing = threading.Lock()

    @property
    def halted(self) -> bool:
        """Whether to send nothing more. Requests in flight still finish, and are recorded."""
        return self._watch.out_of_budget

    def recall(self, job: Job) -> Record | None:
        """A stored outcome, if one can be found without reading any media."""
        if not self._memory.replies:
            return None
        try:
            stamps = [_stamp_of(clip) for clip in job.clips]
        except ItemError:
            return None
        hashes = [self._memory.media_hashes.get(stamp or "") for stamp in stamps]
        return None if None in hashes else self._reuse(job, self._hash(job, hashes), stamps)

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
        request_hash = self._hash(job, hashes)
        if known := self._reuse(job, request_hash, stamps):
            return known
        converted, media = [], []
        for clip, clip_stamp, source, source_hash in zip(clips, stamps, sources, hashes, strict=True):
            try:
                made = convert(source, source_hash, clip, self.system.accepts, self.system.long_audio)
            except ItemError as error:
                return job.failure(f"{clip}: {error}")
            converted.append(made.parts)
            media.append({"hash": source_hash, **_stamp_field(clip_stamp), **made.sent})
        request = replace(job.request, parts=_assemble(job, converted))
        return Ready(job, request, Record(*job.key, job.basis, request_hash, request.text, tuple(media)))

    def keep(self, record: Record) -> None:
        self._writer.append(record)
        self._on_done()

    def finish(self, ready: Ready, outcome: Reply | ItemError, latency_s: float) -> None:
        """Record what came of a request. Raises StoppedError if going on would only waste time or money."""
        record = replace(ready.record, latency_s=round(latency_s, 4), time_s=round(time.time(), 3))
        if isinstance(outcome, Product) and self._shelf is not None and record.request is not None:
            self._shelf.put(record.request, outcome.payload)
            outcome = Reply("", details=outcome.details)
        if isinstance(outcome, Reply) and (excess := overlong(outcome)):
            record = replace(record, error=excess)
        elif isinstance(outcome, ItemError):
            record = replace(record, error=str(outcome) or type(outcome).__name__)
        elif ready.job.readable and (outcome.finish == "refused" or not ready.job.readable(outcome.text)):
            record = replace(record, reply=outcome, error=_no_verdict(outcome))
        else:
            record = replace(record, reply=outcome)
        self.keep(self._with_earlier_usage(record))
        self._watch.see(record)

    def _with_earlier_usage(self, record: Record) -> Record:
        """A verdict that could not be read was paid for too."""
        earlier = self._writer.run.records.get(key_of(record))
        if (
            earlier is None
            or earlier.request != record.request
            or not (earlier.reply and record.reply and earlier.error)
        ):
            return record
        return replace(
            record,
            reply=replace(
                record.reply, usage=dict(Counter(earlier.reply.usage) + Counter(record.reply.usage))
            ),
        )

    def _hash(self, job: Job, media_hashes: Sequence[str | None]) -> str:
        hashes, request = iter(media_hashes), job.request
        parts = [
            part if isinstance(part, str) else (next(hashes), part.kind, part.start_s, part.end_s)
            for part in job.parts
        ]
        decoding = (request.decoding.max_tokens, request.decoding.temperature, request.decoding.reasoning)
        # Two items with equal content get two answers; equal transcripts and verdicts are shared.
        own = (job.key, request.seed, request.choices, request.asks_for) if job.stage == ANSWER else None
        return digest(self.system.fingerprint, decoding, parts, request.language, own)

    def _hash_source(self, source: bytes | Path, clip_stamp: str | None) -> str:
        if isinstance(source, bytes):
            return digest_bytes(source)
        with self._hashing:  # many items may cut spans from one long recording
            if clip_stamp is None:
                return digest_file(source)
            if clip_stamp not in self._memory.media_hashes:
                self._memory.media_hashes[clip_stamp] = digest_file(source)
            return self._memory.media_hashes[clip_stamp]

    def _reuse(self, job: Job, request_hash: str, stamps: Sequence[str | None]) -> Record | None:
        known = self._memory.reply_to(job.key, request_hash)
        if known is None or (self._shelf is not None and not self._shelf.has(request_hash)):
            return None
        media = tuple(
            {**sent, **_stamp_field(stamp)} for sent, stamp in zip(known.media, stamps, strict=False)
        )
        item, variant, stage = job.key
        return replace(known, item=item, variant=variant, stage=stage, basis=job.basis, media=media)


def overlong(reply: Reply) -> str | None:
    """Why a runaway reply is neither stored nor scored; None for any other."""
    if len(reply.text) <= _LONGEST_REPLY_CHARACTERS:
        return None
    return f"the reply is longer than the limit of {_LONGEST_REPLY_CHARACTERS:,} characters"


def _stamp_of(clip: Clip) -> str | None:
    text = stamp(clip)
    return None if text is None else digest_bytes(text.encode(errors="backslashreplace"))[:16]


def _stamp_field(clip_stamp: str | None) -> dict[str, str]:
    return {} if clip_stamp is None else {"stamp": clip_stamp}


def _assemble(job: Job, converted: Sequence[Sequence[Part]]) -> tuple[Part, ...]:
    media = iter(converted)
    parts = [made for part in job.parts for made in ((part,) if isinstance(part, str) else next(media))]
    if job.reminder:
        parts[-1] = f"{parts[-1]}\n\n{job.reminder}"
    return tuple(parts)


def _no_verdict(reply: Reply) -> str:
    if reply.finish == "length":
        return "no verdict before the token limit; add max_tokens=4096 to that model's SPEC"
    return f'no verdict could be read in "{" ".join(reply.text.split())[:80]}"'
