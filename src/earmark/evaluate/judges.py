"""Judges: second models that read the replies. An aligner is a judge that maps a reply to a choice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from earmark.arguments import PathLike
from earmark.benchmarks.base import Benchmark, JudgeTask
from earmark.benchmarks.judge_prompts import ALIGNMENT, QUALITY_RATING, Delimited
from earmark.benchmarks.paper import PaperPrompt
from earmark.benchmarks.prompts import check_placeholders, fill, read_template
from earmark.errors import InputError
from earmark.evaluate.options import PAPER, RunOptions
from earmark.models import examples
from earmark.models.system import System, open_system
from earmark.results.scores import answers_of
from earmark.runner.job import Job
from earmark.runner.runner import Runner
from earmark.scoring.accuracy import CHOICE_ACCURACY
from earmark.store.folder import StoredRun
from earmark.store.hashes import judge_id, renamed_judge_id
from earmark.store.manifest import JudgeEntry, Manifest
from earmark.store.stages import JUDGE, ROTATED, verdict_basis, verdict_stage
from earmark.types import ORIGINAL, Request


@dataclass(frozen=True, slots=True)
class Judge:
    task: JudgeTask
    system: System
    own_prompt: bool = False
    paper: str | None = None
    """Where the prompt is from, if it is the benchmark's authors'."""
    system_prompt: str | None = None

    @property
    def id(self) -> str:
        """Another model, prompt or decoding setting is another judge, whose verdicts are kept apart."""
        task, system = self.task, self.system
        return judge_id(task.stage, system.fingerprint, task.prompt, system.overrides, self.system_prompt)

    def describe(self) -> JudgeEntry:
        entry = JudgeEntry.of_judge(
            self.system, stage=self.task.stage, prompt=self.task.prompt, own_prompt=self.own_prompt
        )
        return replace(entry, paper=self.paper)

    def read_replies(self, runner: Runner) -> None:
        """Give a verdict on every reply of the run. One that cannot be read is asked for once more."""
        activity = "Judging" if self.task.stage == JUDGE else "Aligning"
        for variant in (ORIGINAL, *runner.manifest.variants):
            if variant == ROTATED:
                continue
            jobs = list(self._jobs(runner.run, variant))
            runner.run_stage(activity, self.system, jobs)
            unread = [job for job in jobs if runner.outcome(job).reply and runner.outcome(job).error]
            reminded = [replace(job, reminder=self.task.reminder) for job in unread]
            runner.run_stage(f"{activity} again", self.system, reminded)

    def _jobs(self, run: StoredRun, variant: str) -> Iterator[Job]:
        task, own_id = self.task, self._id_in(run.manifest)
        decoding = self.system.decoding(task.decoding)
        for answer in answers_of(run, variant):
            for question, values in task.questions(answer).items():
                yield Job(
                    verdict_stage(task, own_id, question),
                    verdict_basis(answer),
                    (self._filled(values),),
                    Request((), decoding, item_id=answer.item.id, system=self.system_prompt),
                    variant,
                    readable=partial(task.readable, answer.item),
                )

    def _filled(self, values: Mapping[str, str]) -> str:
        if self.paper is not None:
            values = {name: x.original if isinstance(x, Delimited) else x for name, x in values.items()}
        return fill(self.task.prompt, values)

    def _id_in(self, manifest: Manifest) -> str:
        """It has another id in a run that already had a judge which differs by its name alone."""
        renamed = renamed_judge_id(self.id, self.system.label)
        return renamed if renamed in manifest.judges else self.id


@dataclass(frozen=True, slots=True)
class Judges:
    """The second models that the user named, opened once for all runs of a command."""

    judge: System | None
    aligner: System | None
    judge_prompt: PathLike | None

    @classmethod
    def from_options(cls, options: RunOptions) -> "Judges":
        return cls(
            None if options.judge is None else open_language_model(options.judge, "--judge"),
            None if options.align is None else open_language_model(options.align, "--align"),
            options.judge_prompt,
        )

    def require_judge(self, benchmarks: Sequence[Benchmark]) -> None:
        judged = [benchmark.name for benchmark in benchmarks if benchmark.rules[0].needs == JUDGE]
        if judged and self.judge is None:
            has_no_answers = any(benchmark.judge is QUALITY_RATING for benchmark in benchmarks)
            hint = (
                " If the table does hold answers, name their column with --column answer=NAME, text=NAME or "
                "label=NAME; in a benchmark's file, under columns."
            )
            raise InputError(
                f"A judge scores the replies of {', '.join(judged)}. Name one with --judge, which takes any "
                f"model SPEC, as in --judge openai:{examples.OPENAI_TEXT}.{hint if has_no_answers else ''}"
            )

    def check_use(self, benchmarks: Sequence[Benchmark]) -> None:
        """Refuse a judge that would have nothing to do."""
        names = ", ".join(benchmark.name for benchmark in benchmarks)
        if self.judge is not None and not any(benchmark.judge for benchmark in benchmarks):
            raise InputError(
                f"--judge: {names} is scored without one. For replies to multiple-choice questions "
                "that cannot be read, use --align."
            )
        if self.aligner is not None and not any(CHOICE_ACCURACY in each.rules for each in benchmarks):
            raise InputError(f"--align maps replies to choices, and {names} has none.")
        prompts = {benchmark.judge.prompt for benchmark in benchmarks if benchmark.judge}
        if self.judge_prompt == PAPER:
            judged = [benchmark for benchmark in benchmarks if benchmark.judge]
            if not any(each.paper_judge_prompt or authors_need_no_judge(each) for each in judged):
                raise InputError(
                    f"--judge-prompt paper: Earmark knows of no judge's prompt by the authors of {names}. "
                    "Leave the option out, or give a file with your own template."
                )
            for benchmark in judged:
                self.of(benchmark)  # before any data is downloaded
        elif self.judge_prompt is not None and len(prompts) > 1:
            raise InputError(
                "--judge-prompt: these benchmarks ask their judges different things. Run them apart."
            )

    def of(self, benchmark: Benchmark) -> list[Judge]:
        """Those that have work in this benchmark."""
        found, paper = [], benchmark.paper_judge_prompt
        if self.judge is not None and (task := benchmark.judge) is not None:
            if self.judge_prompt is None or (self.judge_prompt == PAPER and not paper):
                found.append(Judge(task, self.judge))
            elif self.judge_prompt == PAPER and paper:
                found.append(_paper_judge(benchmark, paper, task, self.judge))
            else:
                prompt = read_template(Path(self.judge_prompt), task.known_placeholders, task.placeholders)
                found.append(Judge(replace(task, prompt=prompt), self.judge, own_prompt=True))
        if self.aligner is not None and CHOICE_ACCURACY in benchmark.rules:
            found.append(Judge(ALIGNMENT, self.aligner))
        return found


def authors_need_no_judge(benchmark: Benchmark) -> bool:
    """They then have no prompt for one, and their own file gets its official score without one."""
    return benchmark.file_format is not None and any(
        (rule.metric, rule.name, rule.needs) == (benchmark.rules[0].metric, "official", None)
        for rule in benchmark.rules
    )


def _paper_judge(benchmark: Benchmark, paper: PaperPrompt, task: JudgeTask, system: System) -> Judge:
    prompt, system_prompt = paper.read_template(), paper.read_system()
    check_placeholders(prompt, paper.origin, task.known_placeholders, task.placeholders)
    if system_prompt and not system.accepts.system:
        raise InputError(
            f"--judge-prompt paper: the authors of {benchmark.name} give their judge a system prompt, and "
            f"{system.label} takes none. Name another judge."
        )
    return Judge(replace(task, prompt=prompt), system, paper=paper.origin, system_prompt=system_prompt)


def open_language_model(model: object, option: str) -> System:
    system = open_system(model)
    if system.transcriber or not system.accepts.text:
        raise InputError(
            f"{option}: {system.label} listens, but this job is to read text. Name a language model."
        )
    return system
