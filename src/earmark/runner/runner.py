"""The one runner: it takes a system through a stage's jobs, into the run's folder."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from earmark.data.clips import storage_order
from earmark.models.base import LocalModel, ServedModel
from earmark.models.system import System
from earmark.provenance import WrongSystemError
from earmark.runner.generations import LISTED, Command
from earmark.runner.job import Job
from earmark.runner.reuse import Reuse, retire_all
from earmark.runner.settings import RunnerSettings
from earmark.runner.stage import Setup, Stage
from earmark.runner.stopping import Budget, CircuitBreaker
from earmark.store.artifacts import ArtifactCache
from earmark.store.folder import RunWriter, StoredRun, open_for_writing
from earmark.store.manifest import Manifest
from earmark.store.records import RecordKey
from earmark.store.stages import NOT_DONE, stage_group, variant_kind
from earmark.types import ANSWER, ORIGINAL, Item, Outcome, Progress, Record, Reply, Request

if TYPE_CHECKING:
    from earmark.runner.ray.pool import Spread


@contextmanager
def open_runner(
    folder: Path,
    manifest: Manifest,
    items: Sequence[Item],
    settings: RunnerSettings,
    progress: Progress,
    command: Command | None = None,
    budget: Budget | None = None,
) -> Iterator["Runner"]:
    """Lock a run's folder for work. `command` is for a run that is one of several."""
    command = command or Command([(folder, manifest)], settings)
    named_judges = list(manifest.judges.values())  # opening the folder adds those of earlier commands
    with open_for_writing(folder, manifest, items) as writer:
        if command.fresh_since_s > manifest.fresh_since_s:
            kept = [key for key, entry in manifest.judges.items() if entry in named_judges]
            retire_all(writer, command.fresh_since_s, kept)
        try:
            yield Runner(writer, settings, progress, command, budget or Budget())
        except WrongSystemError:
            command.abandon_fresh()
            raise
    command.finish_run()


class Runner:
    def __init__(
        self,
        writer: RunWriter,
        settings: RunnerSettings,
        progress: Progress,
        command: Command,
        budget: Budget,
    ) -> None:
        self.writer = writer
        self.settings = settings
        self.progress = progress
        self.reuse = Reuse(writer, settings.out, command)
        self._budget = budget
        self._kept: _KeptModels | None = None

    @property
    def run(self) -> StoredRun:
        return self.writer.run

    @property
    def manifest(self) -> Manifest:
        return self.run.manifest

    @property
    def records(self) -> Mapping[RecordKey, Record]:
        return self.run.records

    def outcome(self, job: Job) -> Record:
        return self.records[job.key]

    def due(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Those of the run's items, which under `--until` are the items of one look."""
        ids = {item.id for item in self.run.items}
        return [job for job in jobs if job.item_id in ids]

    @contextmanager
    def keeping_models_loaded(self) -> Iterator[None]:
        """For stages that come round again. Their models are then all in memory at once."""
        with ExitStack() as unloading:
            self._kept = _KeptModels(unloading)
            try:
                yield
            finally:
                self._kept = None

    def record_settled(self, outcomes: Sequence[Job | Record]) -> list[Job]:
        """Record the outcomes that an earlier stage has already decided, and return the jobs that remain."""
        for outcome in outcomes:
            if isinstance(outcome, Record):
                self.reuse.settle(outcome)
        return [outcome for outcome in outcomes if isinstance(outcome, Job)]

    def run_stage(
        self,
        activity: str,
        system: System,
        jobs: Sequence[Job],
        *,
        artifacts: ArtifactCache | None = None,
        setup: Setup | None = None,
        allow_failed: int = 0,
    ) -> None:
        """Give every job a record: a stored one if it can be reused, or else the system's own outcome.

        `artifacts` keeps what is too large for a record. `setup`, such as training, runs once on this
        machine, and only if some job has to be computed. `allow_failed` raises the user's own allowance.
        """
        if not jobs:
            return
        group = stage_group(jobs[0].stage, jobs[0].variant)
        reusable = self.reuse.begin(group, system)
        allowed = max(allow_failed, self.settings.allow_failed)
        breaker = CircuitBreaker(system, reusable.cache, jobs[0], allowed, self._budget)
        counter = _StageProgress(self.progress, activity, jobs)
        stage = Stage(group, system, self.writer, reusable, breaker, artifacts, setup, counter.advance)

        pending, duplicates = _without_duplicates(self._reuse_stored(stage, jobs))
        if LISTED in stage.reported.known:  # a swapped server shows there, even if every reply is stored
            from earmark.runner.remote import check_listing

            check_listing(cast("ServedModel", system.model), stage)
        clips = (clip for job in pending for clip in job.clips)
        stage.prefetcher.prefetch(clips, lambda done, total: self.progress("Downloading", done, total))

        counter.show()
        if pending:
            self._dispatch(stage, _in_working_order(pending, reusable.cache.failed))
        if counter.done + len(duplicates) < len(jobs):
            raise self._budget.spent_error()
        for job, first in duplicates:
            stage.keep(job.sharing(self.outcome(first)))
        self.reuse.note(map(self.outcome, jobs))

    def _reuse_stored(self, stage: Stage, jobs: Sequence[Job]) -> list[Job]:
        """Record what can be reused, and return the other jobs.

        What the run holds for those may be outdated, so it no longer counts until they are done.
        """
        pending = []
        for job in jobs:
            if stored := stage.look_up(job):
                stage.keep(stored)
            else:
                pending.append(job)
        for job in pending:
            if job.key in self.records and not self.outcome(job).error:
                self.writer.append(job.failure(NOT_DONE))
        return pending

    def _dispatch(self, stage: Stage, jobs: Sequence[Job]) -> None:
        """Run the jobs as the model declares. Imports are late, since asyncio is a tenth of start-up."""
        execution, cluster = stage.system.model.execution, self.settings.cluster
        concurrency = self.settings.concurrency or execution.concurrency
        if execution.mode == "async":
            from earmark.runner.remote import run_served

            run_served(cast("ServedModel", stage.system.model), stage, jobs, concurrency)
            return
        model = cast("LocalModel", stage.system.model)
        stage.keep_precision(model)
        if cluster is not None and not execution.stays_here:
            with ExitStack() as ending:
                (self._kept or _KeptModels(ending)).spread.run(model, stage, jobs, cluster)
            return
        if self._kept is not None:
            model = self._kept.hold(model)
        if execution.mode == "threads" and concurrency is not None and concurrency > 1:
            from earmark.runner.remote import run_in_threads

            run_in_threads(model, stage, jobs, concurrency)
        else:
            from earmark.runner.local import run_batched

            run_batched(model, stage, jobs)


class _KeptModels:
    """Local models that stay loaded from their first stage until `unloading` closes."""

    def __init__(self, unloading: ExitStack) -> None:
        self._unloading = unloading
        self._held: dict[int, _LoadedOnce] = {}

    @cached_property
    def spread(self) -> "Spread":
        from earmark.runner.ray.pool import Spread

        return self._unloading.enter_context(closing(Spread()))

    def hold(self, model: LocalModel) -> LocalModel:
        if id(model) not in self._held:
            self._held[id(model)] = _LoadedOnce(model)
            self._unloading.callback(model.unload)
        return self._held[id(model)]


class _LoadedOnce(LocalModel):
    def __init__(self, model: LocalModel) -> None:
        self._model, self.gains_by_sorting = model, model.gains_by_sorting
        self._loaded: Mapping[str, Any] | None = None

    def load(self) -> Mapping[str, Any]:
        if self._loaded is None:
            self._loaded = self._model.load()
            self.gains_by_sorting = self._model.gains_by_sorting
        return self._loaded

    def generate(self, requests: Sequence[Request]) -> Sequence[Reply | Outcome]:
        return self._model.generate(requests)


class _StageProgress:
    """Counts a stage's outcomes. Those that are reused at the start are not reported one by one."""

    def __init__(self, progress: Progress, activity: str, jobs: Sequence[Job]) -> None:
        variant = variant_kind(jobs[0].variant)
        self._activity = activity if variant == ORIGINAL else f"{activity} ({variant})"
        self._progress, self._total = progress, len(jobs)
        self._is_shown = False
        self.done = 0

    def show(self) -> None:
        self._is_shown = True
        self._progress(self._activity, self.done, self._total)

    def advance(self) -> None:
        self.done += 1
        if self._is_shown:
            self.show()


def _without_duplicates(jobs: Sequence[Job]) -> tuple[list[Job], list[tuple[Job, Job]]]:
    """Several questions on one clip need one transcript. Each later job is set beside the first like it."""
    if not jobs or jobs[0].stage == ANSWER or not jobs[0].clips:
        return list(jobs), []
    firsts: dict[object, Job] = {}
    pairs = [(job, firsts.setdefault((job.content, job.request.language), job)) for job in jobs]
    return list(firsts.values()), [(job, first) for job, first in pairs if job is not first]


def _in_working_order(jobs: Sequence[Job], failed_before: Container[tuple[str, str]]) -> list[Job]:
    """As the clips are stored. What failed before goes last, so that it cannot stop the rest."""

    def place(job: Job) -> tuple[bool, list[Any]]:
        return (job.item_id, job.stage) in failed_before, [storage_order(clip) for clip in job.clips[:1]]

    return sorted(jobs, key=place)
