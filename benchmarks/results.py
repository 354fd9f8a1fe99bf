"""Setting what Earmark recorded for each item against what a baseline printed."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.timing import require


class Agreement:
    """Two checks for one race, in which Earmark goes first. The baseline prints a JSON object by item id."""

    def __init__(
        self, stage: str, read: Callable[[dict[str, Any]], Any], same: Callable[[Any, Any], bool]
    ) -> None:
        self._stage, self._read, self._same = stage, read, same
        self.values: dict[str, Any] = {}
        """By item id, what `read` took from Earmark's reply."""

    def note_earmark(self, printed: str, folder: Path) -> None:
        lines = (folder / json.loads(printed)["run"] / "records.jsonl").read_bytes().splitlines()
        records = [record for record in map(json.loads, lines) if record["stage"] == self._stage]
        self.values = {record["item"]: self._read(record["reply"]) for record in records}

    def check_baseline(self, printed: str, folder: Path) -> None:
        theirs = json.loads(printed.splitlines()[-1])  # moviepy prints notes of its own
        require(bool(theirs) and theirs.keys() == self.values.keys(), "it and Earmark did different items")
        for item, ours in self.values.items():
            require(self._same(ours, theirs[item]), f"on {item} it has {theirs[item]}, and Earmark {ours}")
