"""One benchmark's check: read it as a run would, but go on past every fault."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from earmark.benchmarks.benchmark import ManualStepError, Wanted
from earmark.benchmarks.own_table.rows import RowFaultsError
from earmark.benchmarks.table_tasks import open_table
from earmark.data.clips import prefetch, storage_order
from earmark.data.downloads import awaits_download
from earmark.errors import InputError, StoppedError
from earmark.models.system import System, open_system
from earmark.runs.campaign import Skipped
from earmark.runs.checks.bill import ASSUMPTIONS, charges_of, download_bytes, total_cost
from earmark.runs.checks.clips import Heard, listen_to
from earmark.runs.checks.questions import Fault, position_faults, question_faults
from earmark.runs.options import Options
from earmark.runs.plan import plan_run
from earmark.runs.reviewers import Panel
from earmark.runs.runner import Progress
from earmark.runs.suites import Member, members_of
from earmark.runs.targets import BenchmarkSource, Selection, Target, select
from earmark.runs.variants import with_media
from earmark.types import Clip, Item

_SELECTING = {"data", "limit", "limit_per_task", "where", "columns", "seed", "third_party_downloads"}
OPTIONS = _SELECTING | {"media", "judge", "align", "progress"}
_ROW_FAULTS = {"is also that of": "duplicate_id", "is not one of the choices": "answer_not_a_choice"}


@dataclass
class Check:
    """A figure that is unknown is None."""

    benchmark: str
    faults: list[Fault]
    items: int = 0
    unchecked_clips: int = 0
    audio_hours: float | None = None
    download_bytes: int | None = 0
    requests: dict[str, int] = field(default_factory=dict)
    cost: float | None = None
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def check_all(
    sources: Sequence[BenchmarkSource], model: object, options: Options, progress: Progress, *, download: bool
) -> list[Check | Skipped]:
    members = [found for source in sources for found in _members(source, options)]
    panel = Panel.from_options(options)
    panel.check_use([member.target.benchmark for member, _ in members])
    system = None if model is None else open_system(model)
    results: list[Check | Skipped] = []
    for member, faults in members:
        check = Check(member.target.benchmark.name, faults)
        try:
            if member.absent:
                raise ManualStepError(member.absent)
            if selection := _load(member, check):
                _inspect(check, selection, system, panel, member.options, progress, download=download)
        except (ManualStepError, StoppedError) as error:
            if not member.in_suite:
                raise
            results.append(Skipped(check.benchmark, str(error)))
        else:
            results.append(check)
    return results


def _members(source: BenchmarkSource, options: Options) -> list[tuple[Member, list[Fault]]]:
    try:
        return [(member, []) for member in members_of(source, options)]
    except RowFaultsError:
        rows: list[str] = []
        is_rows = isinstance(source, Sequence) and not isinstance(source, str)
        table: Any = source if is_rows else Path(str(source)).expanduser()
        target = Target(*open_table(table, options.columns, rows))
    kinds = (next((kind for words, kind in _ROW_FAULTS.items() if words in row), "bad_row") for row in rows)
    return [
        (Member(target, options), [Fault(kind, None, row) for kind, row in zip(kinds, rows, strict=True)])
    ]


def _load(member: Member, check: Check) -> Selection | None:
    target, options = member.target, member.options
    wanted = Wanted(target.local, options.filters, options.third_party_downloads, may_lack_media=True)
    dataset = target.benchmark.load(wanted)
    if check.faults and not dataset.items:
        return None
    unique: dict[str, Item] = {}
    for item in dataset.items:
        if unique.setdefault(item.id, item) is not item:
            check.faults.append(Fault("duplicate_id", item.id, "an earlier item has this id"))
    check.notes += dataset.notes
    return select(target, replace(dataset, items=list(unique.values())), options)


def _inspect(
    check: Check,
    selection: Selection,
    system: System | None,
    panel: Panel,
    options: Options,
    progress: Progress,
    *,
    download: bool,
) -> None:
    items, benchmark, layout = selection.items, selection.target.benchmark, selection.target.layout
    check.items = len(items)
    check.faults += question_faults(items)
    if not (layout and layout.kind == "classification"):  # its order is ours, and classes may be uneven
        check.faults += position_faults(items)
    uses = [
        (item.id, part)
        for item in items
        for part in with_media(item.parts, options.media)
        if isinstance(part, Clip)
    ]
    clips = dict.fromkeys(clip for _, clip in uses)
    if download:
        prefetch(clips, lambda done, total: progress("Downloading", done, total))
    remote = set() if download else set(filter(awaits_download, clips))
    heard = dict(_listen([clip for clip in clips if clip not in remote], progress))
    check.unchecked_clips, check.download_bytes = len(remote), download_bytes(remote)
    limit_s = (system.transcriber or system).accepts.longest_clip_s if system else None
    check.faults += (
        fault
        for item, clip in uses
        if clip in heard
        for fault in _clip_faults(item, clip, heard[clip], limit_s)
    )
    lengths_s = [heard[clip].duration_s for _, clip in uses if clip in heard and heard[clip].duration_s]
    if lengths_s:
        check.audio_hours = sum(lengths_s) / len(lengths_s) * len(uses) / 3600
        if len(lengths_s) < len(uses):
            check.notes.append(f"The hours are estimated from {len(lengths_s):,} of {len(uses):,} clips.")
    if system is None:
        return
    reviewers = panel.reviewers(benchmark)
    try:
        plan = plan_run(selection, system, reviewers, options)
    except InputError as error:
        check.faults.append(Fault("unfit_model", None, str(error)))
        return
    charges = list(charges_of(plan, (check.audio_hours or 0) * 3600))
    check.requests = {charge.stage: charge.requests for charge in charges}
    if benchmark.rules[0].needs == "judge" and panel.judge is None:
        check.notes.append("A run needs --judge, so the cost is unknown without it.")
    elif check.audio_hours is not None and (cost := total_cost(charges)) is not None:
        check.cost = cost
        check.notes.append(ASSUMPTIONS)


def _listen(clips: Collection[Clip], progress: Progress) -> Iterator[tuple[Clip, Heard]]:
    for done, clip in enumerate(sorted(clips, key=storage_order), 1):
        yield clip, listen_to(clip)
        progress("Decoding", done, len(clips))


def _clip_faults(item: str, clip: Clip, heard: Heard, limit_s: float | None) -> Iterator[Fault]:
    if heard.fault:
        yield Fault(heard.fault[0], item, f"{clip}: {heard.fault[1]}")
    if limit_s is not None and heard.duration_s > limit_s:
        yield Fault("too_long", item, f"{clip} lasts {heard.duration_s:.1f} s; the model hears {limit_s:g} s")
