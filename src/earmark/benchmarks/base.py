"""What a benchmark declares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from earmark.arguments import PathLike
from earmark.benchmarks.prompts import Placeholders, placeholders_in
from earmark.errors import InputError
from earmark.scoring.aggregation import Grouping
from earmark.scoring.rules import Answer, JudgeKind, Rule
from earmark.types import Asked, Decoding, Item, Reply

if TYPE_CHECKING:
    from earmark.benchmarks.paper import PaperPrompt
    from earmark.benchmarks.table.columns import AnswerForm, Kind
    from earmark.scoring.own_metrics import OwnMetric

Loader = Callable[["LoadOptions"], "Dataset | Iterable[Item] | Iterable[Mapping[str, Any]]"]
Metric = Callable[[Item, str], float | None]
Verdict = Literal["correct", "rating", "refusal"]

USUAL_PROMPT = "{the usual prompt for its kind}"

STATE_KEY = "earmark_state"
"""Added to the exported rows of failed and refused items, which no benchmark's own format can express."""


class ManualStepError(InputError):
    """The data needs a step that only the user can take. In a suite, the other benchmarks still run."""


@dataclass(frozen=True, slots=True)
class LoadOptions:
    """What a loader is asked for."""

    local: Path | None = None
    """A local copy to read instead of the public source."""
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The tag values that will be kept. A loader may skip files that hold none of them."""
    third_party_downloads: bool = False
    """Whether the user allows downloads from hosts that the data set merely links to."""
    may_lack_media: bool = False
    """Whether the questions are of use without their media, as they are to a check."""

    def includes(self, tag: str, value: str) -> bool:
        return tag not in self.where or value in self.where[tag]


@dataclass(frozen=True, slots=True)
class Dataset:
    """Items, with what a run should record of their source."""

    items: Sequence[Item]
    revision: str | None = None
    """The source's commit or version, where it has one."""
    notes: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class JudgeTask:
    """What a judge or an aligner is asked about each reply."""

    stage: JudgeKind
    prompt: str
    """A template that the user may replace."""
    questions: Callable[[Answer], Mapping[str, Mapping[str, str]]]
    """For one reply: each question's name, with the values of the template's placeholders."""
    placeholders: tuple[str, ...]
    """Those that a replacement must use."""
    readable: Callable[[Item, str], bool]
    """Whether a text holds a verdict. One that does not is asked for again."""
    reminder: str
    """Added to the prompt when asking again, since the same prompt would get the same text."""
    decoding: Decoding
    usual_prompt: str | None = None
    """The template that a benchmark's `judge_prompt` replaced."""

    @property
    def known_placeholders(self) -> list[str]:
        return placeholders_in(self.usual_prompt or self.prompt)


@dataclass(frozen=True, slots=True)
class SavedReplies:
    """A file that another tool wrote."""

    dataset: Dataset
    replies: Mapping[str, str | None]
    """By item id; None where the file has no reply."""
    reply_key: str
    """Empty for a file that holds only a judge's marks."""
    verdicts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """A judge's texts, by item id and then by the name of the question."""
    states: Mapping[str, str] = field(default_factory=dict)
    """By item id, what the file says under `STATE_KEY`."""
    media: str | None = None
    """`audio` or `video`, if the file is of a run that sent only that."""
    timings: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """By item id, the seconds that the system took and the seconds of audio."""
    system: str | None = None
    """The system's name, where the format tells it."""


@dataclass(frozen=True, slots=True)
class Answered:
    """One item of a run, as an export sees it."""

    item: Item
    prompt: str | None
    reply: Reply | None
    """None if the item failed."""

    @property
    def text(self) -> str:
        """The reply as it is scored: empty if the item failed or the service refused."""
        return "" if self.reply is None or self.reply.finish == "refused" else self.reply.text

    @property
    def state_field(self) -> dict[str, str]:
        if self.reply is None:
            return {STATE_KEY: "failed"}
        return {STATE_KEY: "refused"} if self.reply.finish == "refused" else {}


@dataclass(frozen=True, slots=True)
class FileFormat:
    """The result files of a benchmark's own scripts."""

    name: str
    read: Callable[[Path, str | None], SavedReplies | None]
    """Takes the file and any key of its replies. It gives None if they must be paired with the data."""
    write: Callable[[Sequence[Answered]], bytes]
    omits_tags: bool = False
    """Whether the files lack some of the items' tags, which a local copy of the data then supplies."""
    recognises: Callable[[Path], bool] | None = None
    """Whether a file says that it is of this benchmark, so that `score` can take the suite's name."""


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """Where the items come from, how they are asked, and how the replies are scored.

    Only `name` and `data` are needed. The rest follows from the kind of data, as it does for a table:

        Benchmark(name="birds", data="hub:owner/birds,split=test", group_by=["habitat"])
    """

    name: str
    data: PathLike | Sequence[Mapping[str, Any]] | Sequence[Item] | Loader = field(repr=False)
    """A table, a folder or `hub:OWNER/NAME`; rows or items; or a loader that gives them."""
    summary: str = ""

    # Reading
    columns: Mapping[str, str] = field(default_factory=dict)
    """Which column plays a role, as in `{"answer": "answer_gt"}`."""
    answers: "AnswerForm | None" = None
    """How the data names the right choice."""
    to_item: Callable[[dict[str, Any]], Item] | None = None
    """Makes each row's item, where columns cannot. The row's media arrive as a `Clip`."""
    kind: "Kind | None" = None
    """What sort of test it is, where the items do not show that."""

    # Asking
    prompt: str = USUAL_PROMPT
    """A template with `{question}`, `{choices}`, `{choice_texts}`, and `{media}` or `{parts}`."""
    system: str | None = None
    """The system prompt of every item that has none of its own."""
    decoding: Decoding = Decoding()

    # Scoring
    metrics: Sequence[str | Metric | Rule] = ()
    """Built-in ones by name, functions, and `python:FILE.py:NAME`. The first is the headline."""
    official: str | Metric | None = None
    """The authors' own scorer of the headline. It returns None for an item that it leaves out."""
    official_caveat: str | None = None
    """Why the official rule can stray far from the careful one; shown when it does."""
    verdict: Verdict | None = None
    """What a judge says of each reply."""
    judge_prompt: str | None = None
    """A template with `{question}`, `{reference}` and `{reply}`."""
    group_by: Sequence[str] | None = None
    """The tags whose groups are reported. By default, all that sort the items into groups."""
    average_over: Sequence[str] = ()
    """Tags, outermost first, whose groups count equally in a score. With none, items are pooled."""
    task_tag: str | None = None
    """The tag that `--limit` samples evenly and `--limit-per-task` counts by."""
    gap_tags: Sequence[str] = ()
    """Tags whose groups are always tested against each other."""

    # The rest is for Earmark's own use.
    asks_for: Asked = "letter"
    """What the prompt asks for, where items have choices."""
    question: str | None = None
    """Where the items are clips alone: the template that `{parts}` and `{question}` stand for."""
    placeholders: Placeholders = field(default_factory=dict)
    """Further ones that its templates may use, each with the function that gives an item's text for it."""
    paper_prompt: "PaperPrompt | None" = None
    """What `--prompt paper` sends."""
    paper_judge_prompt: "PaperPrompt | None" = None
    """What `--judge-prompt paper` sends, with the placeholders of the judge's usual prompt."""
    judge: JudgeTask | None = None
    own_metrics: "Mapping[str, OwnMetric]" = field(default_factory=dict)
    """The user's functions behind its rules. A run that is read from its folder has none."""
    size: int = 0
    """How many items the published set has, so that a file with fewer is marked as partial."""
    subfolder: str | None = None
    """For a member of a suite, its own folder inside the suite's `--data`."""
    known_tags: Mapping[str, Sequence[str]] | None = None
    """Every tag that `--where` can select by, with its values, if they are known without the data."""
    manual_step: str | None = None
    """What the user must do first, if the data cannot simply be downloaded."""
    file_format: FileFormat | None = None
    clip_by_clip: bool = False
    """Whether an item's clips are the chunks of one recording, each sent alone, whose replies are joined."""
    pair_tag: str = "pair"
    """The tag that marks the same content across the groups of a gap, for the paired test."""
    official_models: Mapping[str, str] = field(default_factory=dict)
    """By metric of speech, the model that the authors measure it with, as a SPEC would name it."""
    by_model: "Callable[[str], Benchmark] | None" = None
    """Where the authors ran some models differently: the benchmark as it applies to a SPEC."""

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """Its metrics, once `kinds.complete` has made a rule of each."""
        return tuple(metric for metric in self.metrics if isinstance(metric, Rule))

    @cached_property
    def grouping(self) -> Grouping:
        return Grouping(tuple(self.group_by or ()), tuple(self.average_over))

    @property
    def transcription(self) -> bool:
        """Whether the task is only to write down the speech, so that a speech recogniser can take it."""
        return self.kind == "transcription"

    @property
    def word_for_word(self) -> bool:
        """Whether a right reply is the reference's own words, be they written down or read aloud."""
        return self.kind in ("transcription", "synthesis")

    def load(self, options: LoadOptions) -> Dataset:
        from earmark.benchmarks.loading import make_items, read_source  # it builds on this module

        return make_items(self, read_source(self, options)).dataset

    def for_model(self, spec: str) -> "Benchmark":
        return self if self.by_model is None else self.by_model(spec)


@dataclass(frozen=True, slots=True)
class Suite:
    """Built-in benchmarks that one name stands for. A module lists its own in `SUITES`."""

    name: str
    members: Sequence[str]
    mean: str | None = None
    """If its authors sum it up as the mean of the headlines: that figure's metric, which decides its form."""
    factors: Mapping[str, float] = field(default_factory=dict)
    """What puts a member's headline on the mean's scale, where that is not 1."""
