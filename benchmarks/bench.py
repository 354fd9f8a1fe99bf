"""What every case is given: where to work, where the audio is, and how often to repeat."""

import sys
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
EARMARK = Path(sys.executable).with_name("earmark")


class CannotRunError(Exception):
    """A case lacks something that the user has to supply."""


@dataclass(frozen=True)
class Bench:
    work: Path
    data: Path | None
    lyra: Path | None
    repeats: int
    transcripts: Path | None = None

    def labels(self, corpus: str) -> Path:
        if self.data is None or not (table := self.data / corpus / "labels.csv").is_file():
            raise CannotRunError(f"it needs --data, a folder that holds {corpus}/labels.csv")
        return table


def program(name: str, python: Path | str = sys.executable) -> list[Path | str]:
    """The command that starts one of the baselines."""
    return [python, "-P", PROGRAMS / f"{name}.py"]
