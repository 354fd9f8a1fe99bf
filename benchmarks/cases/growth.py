"""Cost that must grow only with the job: each case sets Earmark against itself, or against a bound."""

import csv
import json
import shutil
import subprocess
import wave
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench import EARMARK, PROGRAMS, Bench, program
from benchmarks.outcome import Outcome, Target
from benchmarks.timing import Contender, Cost, medians, race, require, time_once

_QUESTION = {"question": "What is heard?", "choices": "rain|wind|a dog|a bell", "answer": "rain"}
_TRIVIAL = ("--model", "baseline:first", "--json")

_FORMATS = ("mp3", "aac", "m4a", "opus", "webm")
_SPANS, _SPAN_S = 100, 5
_FIRST_SPAN_S = {"start": 0, "end": 3590 - _SPANS * _SPAN_S}

_MANY_ITEMS, _CLIPS = 250_000, 1000
_JUDGED_ITEMS, _FEW_RUNS, _MANY_RUNS = 1000, 30, 300


def measure_spans(bench: Bench) -> Outcome:
    def check(printed: str, folder: Path) -> None:
        lines = (folder / json.loads(printed)["run"] / "records.jsonl").read_text().splitlines()
        lengths_s = [json.loads(line)["media"][0]["duration_s"] for line in lines]
        require(lengths_s == [_SPAN_S] * _SPANS, "it did not decode every span whole")

    contenders = {}
    for format in _FORMATS:
        recording = _recording(bench.work, format)
        for place, first_s in _FIRST_SPAN_S.items():
            starts_s = range(first_s, first_s + _SPANS * _SPAN_S, _SPAN_S)
            rows = ({"audio": recording, "start": at, "end": at + _SPAN_S, **_QUESTION} for at in starts_s)
            command = [
                EARMARK,
                "run",
                _write_table(recording.with_name(f"{format}-{place}.csv"), rows),
                *_TRIVIAL,
            ]
            contenders[f"{format} at the {place}"] = Contender(command, check, [*command, "--limit", 1])
    costs = race(contenders, bench.repeats, bench.work)
    wall_s = {name: medians(trials).wall_s for name, trials in costs.items()}
    ratios = {
        format: wall_s[f"{format} at the end"] / wall_s[f"{format} at the start"] for format in _FORMATS
    }
    return Outcome(
        costs,
        [
            Target(f"{format}: times as long at the end", ratio, "at most", 1.5)
            for format, ratio in ratios.items()
        ],
    )


def _recording(work: Path, format: str) -> Path:
    """Made once and kept."""
    path = work / "recordings" / f"hour.{format}"
    if not path.is_file():
        path.parent.mkdir(exist_ok=True)
        subprocess.run([*program("make_recording"), draft := path.with_stem("draft")], check=True)
        draft.rename(path)
    return path


def measure_memory(bench: Bench) -> Outcome:
    def check_scores(reused: int, printed: str, folder: Path) -> None:
        result = json.loads(printed)
        require(result["counts"]["scored"] == _MANY_ITEMS, "it did not score every item")
        require(result["scores"][0]["value"] == 1, "it did not score every answer as right")
        require(result["reused"]["count"] == reused, f"it reused {result['reused']['count']} replies")

    def check_rows(name: str, expected: int, printed: str, folder: Path) -> None:
        with (folder / name).open(newline="") as file:
            rows = sum(1 for _ in (csv.reader(file) if name.endswith(".csv") else file))
        require(rows == expected, f"it wrote {rows} rows")

    rows = (
        {"id": f"q{number}", "audio": clip, **_QUESTION, "question": f"What is heard in recording {number}?"}
        for number, clip in enumerate(_short_clips(bench.work) * (_MANY_ITEMS // _CLIPS))
    )
    table = _write_table(bench.work / "short-questions.csv", rows)
    costs: dict[str, list[Cost]] = {}
    for _ in range(bench.repeats):
        with TemporaryDirectory(dir=bench.work) as out:
            run = [EARMARK, "run", table, *_TRIVIAL, "--out", out]
            costs.setdefault("run", []).append(time_once(run, bench.work, partial(check_scores, 0)))
            (folder,) = Path(out).glob("[!.]*/*")
            export = [EARMARK, "export", folder, "--format"]
            later = {
                "resumed": (run, partial(check_scores, _MANY_ITEMS)),
                "scored again": ([EARMARK, "score", folder, "--json"], partial(check_scores, _MANY_ITEMS)),
                "exported as CSV": (
                    [*export, "csv", "--to", "a.csv"],
                    partial(check_rows, "a.csv", 1 + _MANY_ITEMS),
                ),
                "exported as JSONL": (
                    [*export, "jsonl", "--to", "a.jsonl"],
                    partial(check_rows, "a.jsonl", _MANY_ITEMS),
                ),
            }
            for name, (command, check) in later.items():
                costs.setdefault(name, []).append(time_once(command, bench.work, check))
    peaks = {name: medians(trials).peak_mb for name, trials in costs.items()}
    return Outcome(costs, [Target(f"peak MB, {name}", peak, "at most", 500) for name, peak in peaks.items()])


def measure_neighbours(bench: Bench) -> Outcome:
    """The other runs are copies of one, and the timed run borrows every verdict from them."""
    rows = (
        {
            "id": f"q{number}",
            "audio": clip,
            "question": f"What is heard in recording {number}?",
            "answer": "rain",
        }
        for number, clip in enumerate(_short_clips(bench.work)[:_JUDGED_ITEMS])
    )
    models = f"python:{PROGRAMS / 'instant_models.py'}"
    run = [EARMARK, "run", _write_table(bench.work / "open-questions.csv", rows), "--json"]
    run += ["--model", f"{models}:Echo", "--judge", f"{models}:Judge"]

    def check(printed: str, folder: Path) -> None:
        result = json.loads(printed)
        shutil.rmtree(result["run"])  # or the next trial would resume it
        require(result["counts"]["scored"] == _JUDGED_ITEMS, "it did not score every item")
        require(result["reused"]["count"] == _JUDGED_ITEMS, f"it reused {result['reused']['count']} outcomes")

    with TemporaryDirectory(dir=bench.work) as name:
        time_once([*run, "--name", "earlier", "--out", Path(name, "first")], bench.work)
        (earlier,) = Path(name, "first").glob("[!.]*/*")
        contenders = {}
        for count in (_FEW_RUNS, _MANY_RUNS):
            out = Path(name, str(count))
            for number in range(count):
                shutil.copytree(earlier, out / earlier.parent.name / f"copy-{number}")
            contenders[f"beside {count}"] = Contender([*run, "--out", out], check)
        costs = race(contenders, bench.repeats, bench.work)
    few, many = (medians(trials).peak_mb for trials in costs.values())
    return Outcome(costs, [Target(f"times the peak memory beside {_FEW_RUNS}", many / few, "at most", 1.05)])


def _short_clips(work: Path) -> list[Path]:
    """A tenth of a second each, since it is their number that counts."""
    paths = [work / "short-clips" / f"{number}.wav" for number in range(_CLIPS)]
    paths[0].parent.mkdir(exist_ok=True)
    for number, path in enumerate(paths):
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(number.to_bytes(2) * 1600)
    return paths


def _write_table(path: Path, rows: Iterable[Mapping[str, object]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        for number, row in enumerate(rows):
            writer.writerows([row.keys(), row.values()] if number == 0 else [row.values()])
    return path
