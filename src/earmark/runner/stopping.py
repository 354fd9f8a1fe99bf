"""When a stage stops early: its budget is spent, or its requests all go wrong in the same way."""

from collections.abc import Mapping, Sequence

from earmark.errors import InputError, StoppedError
from earmark.models.prices import Prices, is_billed
from earmark.models.system import System
from earmark.runner.job import Job
from earmark.runner.reply_cache import ReplyCache
from earmark.scoring.accuracy import without_reasoning
from earmark.types import Record, Reply

_FAILURES_AT_THE_START = 10
_FAILURES_IN_A_ROW = 50
_STARVED_AT_THE_START = 5
_TIGHT_TOKEN_LIMIT = 200
_SPEECH_UNPRICED = (
    "replies in speech, which has a price of its own. For --max-cost, add price_audio_out=N to its SPEC, "
    "for a million tokens."
)


class Budget:
    """Counts only what this command sends, so the same command resumes with a new allowance."""

    def __init__(self, limit: float | None = None) -> None:
        self._limit = limit
        self._spent = 0.0

    def stops(self, system: System) -> bool:
        """A system that costs nothing goes on."""
        return self._limit is not None and self._spent >= self._limit and _charges(system)

    def check_prices(self, systems: Sequence[System], speaker: System | None = None) -> None:
        """Refuse a limit that could not be kept with these systems, of which `speaker` is asked to speak."""
        if self._limit is None or not systems:
            return
        unpriced = [system for system in systems if system.prices is None]
        billed = [system for system in unpriced if is_billed(system.model_spec)]
        if billed or len(unpriced) == len(systems):
            raise InputError(
                f"--max-cost needs the prices of {(billed or unpriced)[0].model_spec}. Add price_in=N and "
                "price_out=N to its SPEC, for a million tokens, or price_minute=N; 0 if it is free."
            )
        if speaker and is_billed(speaker.model_spec) and speaker.prices and speaker.prices.lack_speech:
            raise InputError(f"{speaker.label} {_SPEECH_UNPRICED}")

    def charge(self, system: System, reply: Reply) -> None:
        prices = system.prices
        if self._limit is None or prices is None:
            return
        if not prices.cover(reply.usage) and reply.finish != "refused":
            raise StoppedError(f"{system.label} {_why_unpriced(reply, prices)}")
        self._spent += prices.cost(reply.usage)

    def charge_wasted(self, system: System, usage: Mapping[str, int]) -> None:
        self._spent += system.prices.cost(usage) if system.prices else 0

    def spent_error(self) -> StoppedError:
        return StoppedError(
            f"This command has spent {self._spent:.4g} of its --max-cost of {self._limit:g}. Every reply is "
            "saved; run it again to spend as much once more, or raise the limit."
        )


def _charges(system: System) -> bool:
    return system.prices is not None and not system.prices.are_free


def _why_unpriced(reply: Reply, prices: Prices) -> str:
    if prices.lack_speech and reply.usage.get("output_audio_tokens"):
        return _SPEECH_UNPRICED
    if "audio_seconds" in reply.usage:
        return "bills by the length of the audio. For --max-cost, add price_minute=N to its SPEC."
    if reply.usage:
        return "bills by the token. For --max-cost, add price_in=N and price_out=N to its SPEC."
    return (
        "reports no tokens, so --max-cost cannot be kept. Leave it out, or give a recogniser or a "
        "synthesiser price_minute=N."
    )


class RepeatedFailureError(StoppedError):
    """So many items failed in a row that the rest were not tried. `reason` is the last one's."""

    reason = ""


class CircuitBreaker:
    """Sees each outcome of a stage, and stops a run that could only end as a bad score or over budget."""

    def __init__(
        self, system: System, cache: ReplyCache, job: Job, allow_failed: int, budget: Budget
    ) -> None:
        limit, is_judge = job.request.decoding.max_tokens, job.readable is not None
        self._budget = budget
        self._system = system
        self._failed_before = cache.failed
        self._has_replied = cache.has_replies
        self._allow_failed = allow_failed
        self._failures = 0
        self._starved = 0
        # A model that thinks too long has given a wrong answer, but a judge that does has given nothing.
        is_tight = limit is not None and (is_judge or 0 < limit <= _TIGHT_TOKEN_LIMIT)
        self._watched_limit = limit if is_tight and "max_tokens" not in system.overrides else None

    @property
    def out_of_budget(self) -> bool:
        return self._budget.stops(self._system)

    def see_wasted(self, usage: Mapping[str, int]) -> None:
        self._budget.charge_wasted(self._system, usage)

    def see(self, record: Record) -> None:
        if record.reply is None:
            self._see_failure(record)
            return
        self._budget.charge(self._system, record.reply)
        self._has_replied, self._failures = True, 0
        if record.reply.finish != "length" or record.speech or without_reasoning(record.reply.text):
            self._watched_limit = None
        elif self._watched_limit is not None:
            self._see_starved()

    def _see_failure(self, record: Record) -> None:
        if self._has_replied and (record.item, record.stage) in self._failed_before:
            return  # a rerun holds little but the hard cases, and must still end with a score
        self._failures += 1
        patience = _FAILURES_IN_A_ROW if self._has_replied else _FAILURES_AT_THE_START
        if self._failures >= max(patience, self._allow_failed + 1):
            stop = RepeatedFailureError(
                f"{self._system.label} failed on {self._failures} items in a row, last on {record.item}: "
                f"{record.error}\nFix that and run the same command again, or raise --allow-failed."
            )
            stop.reason = record.error or ""
            raise stop

    def _see_starved(self) -> None:
        self._starved += 1
        if self._starved >= _STARVED_AT_THE_START:
            raise StoppedError(
                f"{self._system.label} used up the protocol's limit of {self._watched_limit} tokens on its "
                f"first {self._starved} items without answering, as thinking models do. Add max_tokens=4096 "
                f"or reasoning=none to its SPEC; to keep the limit, add max_tokens={self._watched_limit}."
            )
