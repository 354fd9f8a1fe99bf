"""A test's ratings: a log that is only ever appended to, one synced line at a time."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from earmark.errors import InputError
from earmark.scoring.mushra import TOP_SCORE
from earmark.web.listening.design import Design

RATINGS = "ratings.jsonl"


class RefusedError(ValueError):
    """An entry that breaks the test's rules. The message is written for the listener."""


@dataclass(slots=True)
class Sheet:
    """One listener's ratings of one item."""

    scores: dict[str, int] = field(default_factory=dict)
    rated_at: dict[str, str] = field(default_factory=dict)
    finished: bool = False


class Ratings:
    def __init__(self, folder: Path, design: Design) -> None:
        self.path = folder / RATINGS
        self.sheets: dict[str, dict[str, Sheet]] = {}
        """By listener and item."""
        self.damaged_lines: list[int] = []
        self._conditions = {trial.item: set(trial.stimuli) for trial in design.trials}
        for number, line in enumerate(self._lines(), 1):
            try:
                entry = orjson.loads(line)
                self._check(entry)
                self._apply(entry)
            except (ValueError, TypeError, KeyError):
                self.damaged_lines.append(number)

    def sheet(self, listener: str, item: str) -> Sheet:
        return self.sheets.get(listener, {}).get(item) or Sheet()

    def rate(self, listener: str, item: str, condition: str, score: int) -> None:
        self._add(event="rated", listener=listener, item=item, condition=condition, score=score)

    def finish(self, listener: str, item: str) -> None:
        if not self.sheet(listener, item).finished:
            self._add(event="finished", listener=listener, item=item)

    def _lines(self) -> list[bytes]:
        try:
            return self.path.read_bytes().splitlines()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from error

    def _add(self, **entry: Any) -> None:
        entry["at"] = datetime.now(UTC).isoformat(timespec="seconds")
        self._check(entry)
        with self.path.open("ab+") as log:
            log.seek(max(0, log.tell() - 1))
            torn = log.read(1) not in (b"", b"\n")  # half a line would swallow this one
            log.write(b"\n" * torn + orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
            log.flush()
            os.fsync(log.fileno())
        self._apply(entry)

    def _check(self, entry: dict[str, Any]) -> None:
        sheet, conditions = self.sheet(entry["listener"], entry["item"]), self._conditions[entry["item"]]
        if not isinstance(entry["listener"], str) or not isinstance(entry["at"], str):
            raise RefusedError("A name and a time are text.")
        if sheet.finished:
            raise RefusedError("This item is finished already. Reload the page.")
        if entry["event"] == "finished":
            if set(sheet.scores) != conditions or TOP_SCORE not in sheet.scores.values():
                raise RefusedError(f"Rate every sound, and give at least one of them {TOP_SCORE}.")
        elif type(entry["score"]) is not int or not 0 <= entry["score"] <= TOP_SCORE:
            raise RefusedError(f"A rating is a whole number from 0 to {TOP_SCORE}.")
        elif entry["condition"] not in conditions:
            raise RefusedError("This test has no such sound.")

    def _apply(self, entry: dict[str, Any]) -> None:
        sheet = self.sheets.setdefault(entry["listener"], {}).setdefault(entry["item"], Sheet())
        if entry["event"] == "finished":
            sheet.finished = True
        else:
            sheet.scores[entry["condition"]] = entry["score"]
            sheet.rated_at[entry["condition"]] = entry["at"]
