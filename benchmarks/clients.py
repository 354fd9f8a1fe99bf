"""Each harness put to the same table of questions, with a check that all were sent and all scored right."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import EARMARK, PROGRAMS, program
from benchmarks.downloads import INSPECT, LMMS_EVAL
from benchmarks.questions import SAMPLE_BYTES, question_table
from benchmarks.service import Service
from benchmarks.timing import Command, Contender, require

_CONCURRENCY = 64


@dataclass(frozen=True)
class Clients:
    work: Path
    service: Service
    warm_up_service: Service
    """Apart, so that `service` counts timed runs alone."""

    def earmark(self, count: int) -> Contender:
        def command(table: Path, url: str) -> Command:
            options = ["--model", f"openai:mock@{url}", "--concurrency", _CONCURRENCY, "--json"]
            return [EARMARK, "run", table, *options]

        def right_answers(printed: str, folder: Path) -> float:
            result = json.loads(printed)
            records = (folder / result["run"] / "records.jsonl").read_bytes().count(b"\n")
            require(records == count, f"it stored {records} records")
            return result["scores"][0]["value"] * result["counts"]["scored"]

        return self._contender(count, command, right_answers)

    def bare(self, count: int) -> Contender:
        return self._contender(count, lambda table, url: [*program("bare_client"), table, url, _CONCURRENCY])

    def inspect(self, count: int) -> Contender:
        start = program("inspect_task", INSPECT.executable(self.work))
        return self._contender(
            count, lambda table, url: [*start, table, url, _CONCURRENCY], lambda printed, _: float(printed)
        )

    def lmms_eval(self, count: int) -> Contender:
        def command(table: Path, url: str) -> Command:
            return [
                *(LMMS_EVAL.executable(self.work), "-m", "lmms_eval", "--model", "async_openai"),
                *("--model_args", f"model_version=mock,base_url={url},num_cpus={_CONCURRENCY}"),
                *("--include_path", _lmms_task(table), "--tasks", "questions"),
                *("--output_path", "logs", "--log_samples"),
            ]

        def right_answers(printed: str, folder: Path) -> float:
            results = [json.loads(path.read_text()) for path in folder.glob("logs/**/*results.json")]
            return sum(count * result["results"]["questions"]["accuracy,none"] for result in results)

        return self._contender(count, command, right_answers)

    def _contender(
        self,
        count: int,
        command: Callable[[Path, str], Command],
        right_answers: Callable[[str, Path], float] | None = None,
    ) -> Contender:
        def check(printed: str, folder: Path) -> None:
            sent = self.service.take_counts()
            require(sent["requests"] == count, f"it sent {sent['requests']} requests of {count}")
            require(sent["bytes"] > count * SAMPLE_BYTES * 4 / 3, f"it sent only {sent['bytes']} bytes")
            if right_answers is not None:
                require(right_answers(printed, folder) == count, "it did not score every answer as right")

        warm_up = command(question_table(self.work, 4), self.warm_up_service.url)
        return Contender(command(question_table(self.work, count), self.service.url), check, warm_up)


def _lmms_task(table: Path) -> Path:
    """The folder of a task on this table. lmms-eval takes a task's data from its YAML file alone."""
    folder = table.with_suffix(".lmms")
    folder.mkdir(exist_ok=True)
    (folder / "lmms_task.py").write_text((PROGRAMS / "lmms_task.py").read_text())
    declared = (PROGRAMS / "lmms_task.yaml").read_text()
    (folder / "questions.yaml").write_text(declared.replace("TABLE", json.dumps(str(table))))
    return folder
