"""Tokens and money: what a run used, and the most that one command may spend."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from earmark.errors import InputError, StoppedError
from earmark.models.prices import Prices
from earmark.models.system import System
from earmark.types import Record, Reply


def is_billed(spec: str) -> bool:
    return spec.startswith(("openai:", "gemini:"))


class Budget:
    """Counts only what this command sends, so the same command resumes with a new allowance."""

    def __init__(self, limit: float | None = None) -> None:
        self._limit = limit
        self._spent = 0.0

    @property
    def is_spent(self) -> bool:
        return self._limit is not None and self._spent >= self._limit

    def check_prices(self, systems: Iterable[System]) -> None:
        systems = list(systems)
        if self._limit is None or not systems:
            return
        unpriced = [system for system in systems if system.prices is None]
        billed = [system for system in unpriced if is_billed(system.model_spec)]
        if billed or len(unpriced) == len(systems):
            raise InputError(
                f"--max-cost needs the prices of {(billed or unpriced)[0].model_spec}. Add price_in=N and "
                "price_out=N to its SPEC, for a million tokens; 0 if it is free."
            )

    def charge(self, system: System, reply: Reply) -> None:
        prices = system.prices
        if self._limit is None or prices is None:
            return
        if not reply.usage and reply.finish != "refused" and (prices.input or prices.output or prices.audio):
            raise StoppedError(
                f"{system.label} reports no tokens, so --max-cost cannot be kept. Leave it out."
            )
        self._spent += prices.cost(reply.usage)

    def stop(self) -> StoppedError:
        return StoppedError(
            f"This command has spent {self._spent:.4g} of its --max-cost of {self._limit:g}. Every reply is "
            "saved; run it again to spend as much once more, or raise the limit."
        )


def stage_group(stage: str) -> str:
    """The stages that one system works in: each judge has its own, and all of a cascade's clips share one."""
    name, *rest = stage.split("/")
    return f"{name}/{rest[0]}" if name in ("judge", "align", "encode", "probe") else name


@dataclass(frozen=True, slots=True)
class Spending:
    usage: dict[str, dict[str, int]]
    """Reported tokens, by stage and kind."""
    cost: float | None
    """None unless every billed stage has prices."""


def summarise_usage(records: Iterable[Record], stages: Mapping[str, Mapping[str, Any]]) -> Spending:
    """`stages` is the manifest's, which holds the prices. Reused replies count too."""
    tokens: dict[str, Counter[str]] = {}
    for record in records:
        if record.reply and record.reply.usage:
            tokens.setdefault(stage_group(record.stage), Counter()).update(record.reply.usage)
    costs = []
    for stage, used in tokens.items():
        system = stages.get(stage, {})
        if system.get("prices"):
            costs.append(Prices(**system["prices"]).cost(used))
        elif is_billed(system.get("spec", "")):
            costs.clear()
            break
    return Spending({stage: dict(used) for stage, used in tokens.items()}, sum(costs) if costs else None)
