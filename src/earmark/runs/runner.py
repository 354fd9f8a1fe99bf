"""The one runner: it takes a plan through its stages, into the run's folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.data.clips import prefetch, storage_order
from earmark.models.system import System
from earmark.runs.jobs import TRANSCRIPT, Job, review_jobs, transcript_jobs, with_transcripts
from earmark.runs.marking import answers_of
from earmark.runs.memory import ANSWER, remember
from earmark.runs.options import Options
from earmark.runs.plan import Plan
from earmark.runs.result import Run
from earmark.runs.reviewers import Reviewer
from earmark.runs.stage import Stage
from earmark.runs.store import RunWriter, open_for_writing
from earmark.runs.watch import Watch
from earmark.types import LocalModel, Record, ServedModel

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many are done, and how many there are."""

_ACTIVITY = {TRANSCRIPT: "Transcribing", ANSWER: "Answering", "judge": "Judging", "align": "Aligning"}


def execute(plan: Plan, progress: Progress) -> Run:
    with open_for_writing(plan.folder, plan.manifest, plan.items, fresh=plan.options.fresh) as writer:
        runner = Runner(writer, plan.options, progress)
        runner.answer(plan.system, plan.jobs)
        return runner.conclude(plan.reviewers)


class Runner:
    def __init__(self, writer: RunWriter, options: Options, progress: Progress) -> None:
        self._writer = writer
        self._options = options
        self._progress = progress

    def answer(self, system: System, jobs: Sequence[Job]) -> None:
        if (transcriber := system.transcriber) is not None:
            self._run_stage(
                transcriber, [asked for job in jobs for asked in transcript_jobs(job, transcriber)]
            )
            outcomes = [with_transcripts(job, transcriber, self._writer.run.records) for job in jobs]
            for outcome in outcomes:
                if isinstance(outcome, Record):
                    self._writer.append(outcome)
            jobs = [outcome for outcome in outcomes if isinstance(outcome, Job)]
        self._run_stage(system, jobs)

    def conclude(self, reviewers: Sequence[Reviewer]) -> Run:
        """Put the replies before any judge or aligner, and score the run."""
        for reviewer in reviewers:
            self._review(reviewer)
        run = Run(self._writer.run)
        self._writer.save_scores(run.to_json())
        return run

    def _review(self, reviewer: Reviewer) -> None:
        stored, review = self._writer.run, reviewer.review
        answers = [answer for answer in answers_of(stored) if not isinstance(answer, str)]
        jobs = list(review_jobs(answers, review, reviewer.id, reviewer.system))
        self._run_stage(reviewer.system, jobs)
        unread = [job for job in jobs if stored.records[job.key].reply and stored.records[job.key].error]
        self._run_stage(reviewer.system, [replace(job, reminder=review.reminder) for job in unread])

    def _run_stage(self, system: System, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        name, options = jobs[0].stage.partition("/")[0], self._options
        memory = remember(self._writer.run.folder, Path(options.out), name, system, fresh=options.fresh)
        activity, done = _ACTIVITY[name], 0

        def count_one() -> None:
            nonlocal done
            done += 1
            if under_way:
                self._progress(activity, done, len(jobs))

        under_way = False
        watch = Watch(system, memory, jobs[0].request.decoding, options.allow_failed)
        stage = Stage(system, self._writer, memory, watch, count_one)
        pending = []
        for job in jobs:
            if known := stage.recall(job):
                stage.keep(known)
            else:
                pending.append(job)
        clips = (clip for job in pending for clip in job.clips)
        prefetch(clips, lambda fetched, total: self._progress("Downloading", fetched, total))
        under_way = True
        self._progress(activity, done, len(jobs))
        # What failed before goes last, so that it cannot stop the rest from being tried.
        pending.sort(
            key=lambda job: (
                (job.key[0], job.stage) in memory.failed,
                [storage_order(clip) for clip in job.clips[:1]],
            )
        )
        if pending:
            self._dispatch(name, stage, pending)

    def _dispatch(self, name: str, stage: Stage, jobs: Sequence[Job]) -> None:
        model, concurrency = stage.system.model, self._options.concurrency

        def note_loaded(details: Mapping[str, Any]) -> None:
            if details:
                self._writer.run.manifest.loaded[name] = dict(details)
                self._writer.save_manifest()

        # Each way of feeding is imported only when used: asyncio alone is a tenth of start-up.
        if isinstance(model, LocalModel) and not (isinstance(model, ServedModel) and (concurrency or 1) > 1):
            from earmark.runs.batched import run_batched

            run_batched(model, stage, jobs, note_loaded)
        else:
            from earmark.runs.served import run_served

            run_served(model, stage, jobs, concurrency)
