"""What a run would download, ask and cost."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool

from earmark.data.downloads import AT_ONCE
from earmark.errors import EarmarkError
from earmark.models.system import System
from earmark.runs.costs import is_billed
from earmark.runs.plan import Plan
from earmark.scoring.rules import Answer
from earmark.types import Clip

_CHARACTERS_A_TOKEN, _AUDIO_TOKENS_A_SECOND, _WORD_TOKENS_A_SECOND, _REPLY_TOKENS = 4, 32, 4, 50
# Each size takes a request, and the hub limits those.
_MOST_FILES_SIZED = 64
ASSUMPTIONS = (
    f"The cost assumes {_CHARACTERS_A_TOKEN} characters a token, {_AUDIO_TOKENS_A_SECOND} audio tokens and "
    f"{_WORD_TOKENS_A_SECOND} transcript tokens a second, {_REPLY_TOKENS} tokens a reply, and that an "
    "aligner reads every reply. It leaves out reasoning, pictures, retries and reuse."
)


@dataclass(frozen=True, slots=True)
class Charge:
    stage: str
    system: System
    requests: int
    text_in: float
    audio_in: float
    text_out: float

    @property
    def cost(self) -> float | None:
        if (prices := self.system.prices) is None:
            return None
        tokens_in = {"input_tokens": self.text_in + self.audio_in, "audio_tokens": self.audio_in}
        return prices.cost({**tokens_in, "output_tokens": self.text_out})


def charges_of(plan: Plan, audio_s: float) -> Iterator[Charge]:
    audio, words = audio_s * _AUDIO_TOKENS_A_SECOND, audio_s * _WORD_TOKENS_A_SECOND
    text = sum(len(part) for job in plan.jobs for part in job.parts if isinstance(part, str))
    prompts, count = text / _CHARACTERS_A_TOKEN, len(plan.jobs)
    if transcriber := plan.system.transcriber:
        heard = sum(clip.kind != "silent_video" for job in plan.jobs for clip in job.clips)
        yield Charge("transcribe", transcriber, heard, 0, audio, words)
        prompts, audio = prompts + words, 0
    yield Charge("answer", plan.system, count, prompts, audio, count * _REPLY_TOKENS)
    unreadable_reply = "?" * _REPLY_TOKENS * _CHARACTERS_A_TOKEN
    for reviewer in plan.reviewers:
        review = reviewer.review
        lengths = [
            len(review.prompt) + sum(map(len, values.values()))
            for item in plan.items
            for values in review.questions(Answer(item, unreadable_reply)).values()
        ]
        tokens = sum(lengths) / _CHARACTERS_A_TOKEN
        yield Charge(review.stage, reviewer.system, len(lengths), tokens, 0, len(lengths) * _REPLY_TOKENS)


def total_cost(charges: Collection[Charge]) -> float | None:
    """Unknown if a service has no prices; a local model without them is free."""
    costs = [charge.cost for charge in charges if charge.cost is not None]
    unpriced = any(charge.cost is None and is_billed(charge.system.model_spec) for charge in charges)
    return sum(costs) if costs and not unpriced else None


def download_bytes(clips: Collection[Clip]) -> int | None:
    """The size of the files that hold these clips, from an even sample if they are many."""
    if not clips:
        return 0
    if not all(clip.repo for clip in clips):
        return None
    from earmark.data.hub import Snapshot

    files = sorted({(clip.repo or "", clip.path) for clip in clips})
    sample = files[:: -(-len(files) // _MOST_FILES_SIZED)]
    try:
        with ThreadPool(AT_ONCE) as pool:
            sizes = pool.map(lambda file: Snapshot.parse(file[0]).size(file[1]), sample)
    except EarmarkError:
        return None
    return None if None in sizes else sum(filter(None, sizes)) * len(files) // len(sample)
