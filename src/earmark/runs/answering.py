"""A model's way through the stages: each variant is derived, transcribed and answered, then judged."""

from collections.abc import Sequence
from dataclasses import replace

from earmark.models.system import System
from earmark.runs.costs import Budget
from earmark.runs.jobs import Job, review_jobs, transcript_jobs, with_transcripts
from earmark.runs.marking import answers_of
from earmark.runs.plan import Plan
from earmark.runs.result import Run
from earmark.runs.reviewers import Reviewer
from earmark.runs.runner import Progress, Runner
from earmark.runs.store import open_for_writing
from earmark.runs.variants import ROTATED
from earmark.types import ORIGINAL


def execute(plan: Plan, progress: Progress, budget: Budget) -> Run:
    with open_for_writing(plan.folder, plan.manifest, plan.items, fresh=plan.options.fresh) as writer:
        runner = Runner(writer, plan.options, progress, budget)
        _answer(runner, plan.system, plan.jobs, plan.system.transcriber)
        for variant in plan.variants:
            jobs = variant.jobs
            if variant.filter is not None:
                from earmark.runs.deriving import derive

                jobs = derive(runner, variant, variant.filter)
            _answer(runner, plan.system, jobs, variant.transcriber or plan.system.transcriber)
        return conclude(runner, plan.reviewers)


def _answer(runner: Runner, system: System, jobs: Sequence[Job], transcriber: System | None) -> None:
    if transcriber is not None:
        runner.run_stage(
            "Transcribing",
            transcriber,
            [asked for job in jobs for asked in transcript_jobs(job, transcriber)],
        )
        records = runner.writer.run.records
        jobs = runner.without_settled([with_transcripts(job, transcriber, records) for job in jobs])
    runner.run_stage("Answering", system, jobs)


def conclude(runner: Runner, reviewers: Sequence[Reviewer]) -> Run:
    """Put the replies before any judge or aligner, and score the run."""
    for reviewer in reviewers:
        for variant in (ORIGINAL, *runner.writer.run.manifest.variants):
            if variant != ROTATED:
                _review(runner, reviewer, variant)
    return runner.finish()


def _review(runner: Runner, reviewer: Reviewer, variant: str) -> None:
    review, system = reviewer.review, reviewer.system
    activity = "Judging" if review.stage == "judge" else "Aligning"
    answers = [answer for answer in answers_of(runner.writer.run, variant) if not isinstance(answer, str)]
    jobs = list(review_jobs(answers, variant, review, reviewer.id, system))
    runner.run_stage(activity, system, jobs)
    unread = [job for job in jobs if runner.outcome(job).reply and runner.outcome(job).error]
    runner.run_stage(f"{activity} again", system, [replace(job, reminder=review.reminder) for job in unread])
