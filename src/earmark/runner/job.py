"""One request to a system, before its clips are read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from earmark.store.records import RecordKey
from earmark.types import ORIGINAL, Clip, Record, Request, Role, Turn

Input = TypeVar("Input")
Parts = tuple[str | Clip, ...]
Turns = tuple[Turn[str | Clip], ...]


@dataclass(frozen=True, slots=True)
class Job:
    stage: str
    basis: str
    """A hash of the item, and of any earlier reply, that the job is made from."""
    parts: Parts
    request: Request
    """All of the request but its parts and earlier turns."""
    variant: str = ORIGINAL
    readable: Callable[[str], bool] | None = None
    """For a judge's job: whether a text holds a verdict."""
    reminder: str = ""
    """Added to the prompt on a second try. It is the same question, so the request's hash leaves it out."""
    input_key: tuple[str, ...] = ()
    """The words that stand for a `ComputeRequest`'s input in the request's hash and in its record."""
    history: Turns = ()
    """The item's own earlier turns."""
    examples: Turns = ()
    """Solved examples, which are sent first. Like the prompt's words, they are the same in every variant."""

    @property
    def item_id(self) -> str:
        return self.request.item_id

    @property
    def key(self) -> RecordKey:
        return self.item_id, self.variant, self.stage

    @property
    def turns(self) -> Turns:
        """In the order in which clips are numbered and recorded. The item's own thus keep their numbers."""
        return Turn("user", self.parts), *self.history, *self.examples

    @property
    def clips(self) -> list[Clip]:
        return _clips_in(self.turns)

    @property
    def item_clips(self) -> list[Clip]:
        """Without those of the examples."""
        return _clips_in(self.turns[: 1 + len(self.history)])

    @property
    def audible_clips(self) -> list[Clip]:
        """Those of the item that have sound, which is what a variant changes."""
        return [clip for clip in self.item_clips if clip.kind != "silent_video"]

    @property
    def sounds(self) -> list[Clip]:
        """All that has sound, the examples included."""
        return [clip for clip in self.clips if clip.kind != "silent_video"]

    @property
    def content(self) -> tuple[str | Clip, ...]:
        """What tells this job from another for the same system."""
        return (*self.parts, *self.input_key)

    def changing(self, change: Callable[[Parts, Role], Parts], *, examples: bool = False) -> "Job":
        """The job with the parts of each of the item's turns changed, in the order of `turns`."""

        def changed(turns: Turns) -> Turns:
            return tuple(Turn(turn.role, change(turn.parts, turn.role)) for turn in turns)

        job = replace(self, parts=change(self.parts, "user"), history=changed(self.history))
        return replace(job, examples=changed(self.examples)) if examples else job

    def failure(self, reason: str) -> Record:
        return Record(*self.key, self.basis, error=reason)

    def sharing(self, record: Record) -> Record:
        """Another job's outcome as this one's."""
        return replace(record, item=self.item_id, variant=self.variant, stage=self.stage, basis=self.basis)


def _clips_in(turns: Iterable[Turn[str | Clip]]) -> list[Clip]:
    return [part for turn in turns for part in turn.parts if isinstance(part, Clip)]


@dataclass(frozen=True, slots=True, kw_only=True)
class ComputeRequest(Request, Generic[Input]):
    """What one of Earmark's own computations gets: clips, and an input in place of a prompt."""

    input: Input


def compute_job(
    stage: str,
    item_id: str,
    basis: str,
    clips: Sequence[Clip],
    input: object,
    *,
    key: Sequence[str] = (),
    variant: str = ORIGINAL,
) -> Job:
    """The input itself is not hashed, so `key` must say all of it that the clips and the system do not."""
    request = ComputeRequest((), item_id=item_id, input=input)
    return Job(stage, basis, tuple(clips), request, variant, input_key=tuple(key))
