"""Carrying out plans. `execute` is the story of every run, whether of a model or of a codec."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace

from earmark.evaluate.metrics import measure_replies
from earmark.evaluate.options import CommonOptions
from earmark.evaluate.plan import Plan
from earmark.results.run import Run, ScoredRun
from earmark.runner.generations import Command
from earmark.runner.ray.connection import disconnecting, keeping_ray_off_stdout
from earmark.runner.runner import open_runner
from earmark.runner.stopping import Budget
from earmark.store.inputs import require_recordings
from earmark.store.manifest import MetricEntry
from earmark.types import Progress, Skipped

ShowProgress = Callable[[str], AbstractContextManager[Progress]]
"""Given a title, it shows one run's progress while it is open."""


def execute(
    plan: Plan,
    options: CommonOptions,
    progress: Progress,
    command: Command | None = None,
    budget: Budget | None = None,
) -> Run:
    """Open the run's folder, carry out each step, measure and judge the replies, and score them."""
    if plan.reads_media:
        require_recordings(plan.folder, plan.items)
    plan.manifest.metrics = plan.manifest.metrics | {each.name: MetricEntry.of(each) for each in plan.metrics}
    settings = options.runner_settings
    with (
        keeping_ray_off_stdout(settings.cluster),
        open_runner(plan.folder, plan.manifest, plan.items, settings, progress, command, budget) as runner,
    ):

        def work() -> None:
            for step in plan.steps:
                step(runner)
            for metric in plan.metrics:
                measure_replies(metric, runner)
            for judge in plan.judges:
                judge.read_replies(runner)

        plan.schedule(runner, work)
        for step in plan.last_steps:
            step(runner)

        plan = replace(plan, steps=())  # they hold a job for each item, and scoring needs the room
        runner.manifest.finished = True
        runner.manifest.reused = runner.reuse.summary()
        runner.writer.save_manifest()

        run = Run(ScoredRun(replace(runner.run, folder=options.as_given(plan.folder))))
        runner.writer.save_scores(run.to_json())
        return run


def execute_all(
    planned: list[Plan | Skipped], options: CommonOptions, show: ShowProgress, budget: Budget | None = None
) -> Iterator[Run | Skipped]:
    """Yield what was skipped, and then each run as it ends. Together they are one command.

    `planned` is emptied, so that a finished run's items do not stay in memory.
    """
    skipped = [each for each in planned if isinstance(each, Skipped)]
    plans = [each for each in planned if isinstance(each, Plan)]
    planned.clear()
    command = Command([(plan.folder, plan.manifest) for plan in plans], options.runner_settings)
    yield from skipped
    with disconnecting():
        while plans:
            with show(plans[0].manifest.benchmark) as progress:
                run = execute(plans.pop(0), options, progress, command, budget)
            yield run
