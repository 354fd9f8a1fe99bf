"""Building a test into a folder that its runs and settings name, so the same command finds it again."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from earmark.digest import digest, digest_bytes, seed_from
from earmark.errors import InputError, ItemError, StoppedError
from earmark.report.comparison.gathering import RunSource
from earmark.scoring.mushra import HIDDEN_REFERENCE, LOW_ANCHOR, MID_ANCHOR
from earmark.version import VERSION
from earmark.web.listening.design import (
    DESIGN,
    STIMULI,
    Condition,
    Design,
    Trial,
    design_bytes,
    stimulus_path,
)
from earmark.web.listening.entrants import Entrant, enter
from earmark.web.listening.result import ListeningTest

_DEFAULT_ITEMS = 10
_FEWEST_ADVISED = 5
_WIDEBAND_HZ = 16_000
_CONTROLS = (
    Condition(HIDDEN_REFERENCE, "hidden reference", {}),
    Condition(MID_ANCHOR, "7 kHz anchor", {}),
    Condition(LOW_ANCHOR, "3.5 kHz anchor", {}),
)


def find_or_build(
    sources: Sequence[RunSource], *, items: int | None, seed: int | None, out: Path | None, build: bool
) -> ListeningTest:
    tests = [Path(path) for path in sources if isinstance(path, str | Path) and Path(path, DESIGN).is_file()]
    if tests:
        if len(sources) > 1 or (items, seed, out) != (None, None, None):
            raise InputError(f"{tests[0]} is a built test. Give it alone, without --items, --seed or --out.")
        return ListeningTest(tests[0])
    count, seed = _DEFAULT_ITEMS if items is None else items, seed or 0
    if count < 1:
        raise InputError(f"--items must be at least 1, not {count}.")
    entrants, notes = enter(sources)
    shared = set.intersection(*(entrant.sources for entrant in entrants))
    if not shared:
        raise InputError("No clip was coded in all of these runs. Run the codecs on the same --data.")
    codecs = [(entrant.name, entrant.run.manifest.system["fingerprint"]) for entrant in entrants]
    test_id = digest(codecs, sorted(shared), count, seed)[:8]
    folder = (out or Path(os.path.normpath(entrants[0].run.folder / ".."))) / f"listening-{test_id}"
    if folder.exists():
        return ListeningTest(folder, notes)
    if others := sorted(str(path.parent) for path in folder.parent.glob(f"listening-*/{DESIGN}")):
        notes.append(f"Tests of other runs or settings, with their own ratings: {', '.join(others)}.")
    if not build:
        raise InputError(" ".join(["No test has been built from these runs and settings.", *notes]))
    candidates = sorted((item for item, _ in shared), key=lambda item: digest(seed, item))
    _Builder(folder, entrants, seed).build(test_id, candidates, count)
    return ListeningTest(folder, notes)


class _Builder:
    """Works in a draft folder, so that a test is either whole or absent."""

    def __init__(self, folder: Path, entrants: Sequence[Entrant], seed: int) -> None:
        self._folder, self._entrants, self._seed = folder, entrants, seed
        self._draft = folder.with_name(f".{folder.name}.{secrets.token_hex(4)}")
        self._notes: list[str] = []

    def build(self, test_id: str, candidates: Sequence[str], count: int) -> None:
        try:
            (self._draft / STIMULI).mkdir(parents=True)
            trials = [trial for _, trial in zip(range(count), self._trials(candidates), strict=False)]
            if not trials:
                raise InputError(f"No clip can be rated. {self._notes[0]}")
            _write(self._draft / DESIGN, design_bytes(self._design(test_id, trials, count)))
            self._draft.rename(self._folder)
        except OSError as error:
            raise StoppedError(f"Cannot write {self._folder}: {error.strerror}. Try --out.") from error
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)

    def _trials(self, candidates: Sequence[str]) -> Iterator[Trial]:
        from earmark.web.listening.stimuli import LONGEST_S, make_stimuli  # scipy.signal is slow to load

        for item in candidates:
            original = self._entrants[0].original(item)
            try:
                outputs = {entrant.condition_id: entrant.output(item) for entrant in self._entrants}
                made = make_stimuli(original, outputs, seed_from(self._seed, item))
            except ItemError as error:
                self._notes.append(f"{item} is left out: {error}.")
                continue
            if original.rate_hz <= _WIDEBAND_HZ:
                self._notes.append(
                    "In clips sampled at 16 kHz or less, the 7 kHz anchor sounds almost like the reference. "
                    "Expect high ratings for it, and little screening from it."
                )
            if original.duration_s > LONGEST_S:
                self._notes.append(
                    f"Long clips are cut to {LONGEST_S} s for listening; objective metrics cover them whole."
                )
            stimuli = {condition: self._keep(wav) for condition, wav in made.by_condition.items()}
            yield Trial(item, made.start_s, made.duration_s, self._keep(made.reference), stimuli)

    def _design(self, test_id: str, trials: list[Trial], wanted: int) -> Design:
        if len(trials) < _FEWEST_ADVISED:
            self._notes.append(f"MUSHRA asks for at least {_FEWEST_ADVISED} items; this has {len(trials)}.")
        elif len(trials) < wanted:
            self._notes.append(f"The runs share {len(trials)} usable clips, so the test has no more items.")
        items = {trial.item for trial in trials}
        return Design(
            id=test_id,
            benchmark=self._entrants[0].run.manifest.benchmark,
            seed=self._seed,
            conditions=[*(entrant.condition(items) for entrant in self._entrants), *_CONTROLS],
            trials=trials,
            notes=list(dict.fromkeys(self._notes)),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            versions={"earmark": VERSION},
        )

    def _keep(self, wav: bytes) -> str:
        name = digest_bytes(wav)
        _write(stimulus_path(self._draft, name), wav)
        return name


def _write(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
