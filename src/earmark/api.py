"""The functions behind `import earmark`. The command line calls these and adds only printing.

Their keywords are declared in `evaluate/keywords.py`. They reach `evaluate` as one options object, which
holds the defaults and checks the values.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial, wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, Unpack, get_args

from earmark.arguments import PathLike, as_list, as_names, as_path, is_several
from earmark.benchmarks.own.find import list_published
from earmark.benchmarks.registry import all_benchmarks, all_suites
from earmark.data.reader import Location
from earmark.errors import InputError, WorseError
from earmark.evaluate.answer import evaluate_models
from earmark.evaluate.entries import Arguments, BenchmarkEntry, source_of
from earmark.evaluate.execute import ShowProgress
from earmark.evaluate.keywords import (
    AuditKeywords,
    BenchmarkKeywords,
    CheckKeywords,
    CodecKeywords,
    Names,
    RunKeywords,
    ScoreKeywords,
    Where,
)
from earmark.evaluate.options import CommonOptions, RunOptions
from earmark.evaluate.rescore import rescore_run, score_files
from earmark.evaluate.resolve import BenchmarkSource, is_suite
from earmark.evaluate.saved_replies import Reading
from earmark.report.progress import show_progress
from earmark.results.run import Run, ScoredRun
from earmark.store.folder import MANIFEST, RECORDS, read_run
from earmark.types import Skipped

if TYPE_CHECKING:
    from earmark.evaluate.check import Check
    from earmark.report.comparison import Comparison
    from earmark.web.listening import ListeningTest

Runs = Iterable[Run | Skipped | PathLike] | Run | PathLike

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def _with_keywords(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Spell out `**options` in the signature, for `help` and notebooks, and refuse any other keyword."""
    written = signature(function)
    *own, unpacked = written.parameters.values()
    (declared,) = get_args(unpacked.annotation)
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in declared.__annotations__.items()
    ]
    spelled_out = written.replace(parameters=[*own, *added])
    known = spelled_out.parameters

    @wraps(function)
    def checked(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        if unknown := [name for name in keywords if name not in known]:
            options = sorted(name for name, each in known.items() if each.kind == each.KEYWORD_ONLY)
            raise InputError(
                f"{', '.join(unknown)}: not an option of earmark.{function.__name__}. "
                f"Its options: {', '.join(options)}."
            )
        return function(*arguments, **keywords)

    checked.__signature__ = spelled_out  # type: ignore[attr-defined]
    return checked


@_with_keywords
def run(
    benchmark: BenchmarkEntry | None = None,
    model: object = None,
    *,
    config: PathLike | None = None,
    **options: Unpack[RunKeywords],
) -> Run:
    """Evaluate one model on one benchmark, reusing whatever an earlier call recorded.

    `None` stands for an option's default.

    Args:
        benchmark: A name such as `"mmau"`, the path of a table, or a table's rows.
        model: A SPEC such as `"hf:openai/whisper-tiny"`, or a function or object that turns a `Request`
            into text, or a live transformers `(model, processor)`.
        config: A YAML file with any of these arguments, under the flags' names. Those given here win.
        name: What to call the model. The checkpoints of one training share it.
        step: The checkpoint's step. The data is then read once for all steps, a live model's run shows no
            progress, and the random state and every torch module's mode are put back afterwards.
        data: A local copy of the benchmark's data.
        limit: Take a seeded, stratified sample of this many items.
        limit_per_task: Take at most this many items of each task.
        where: Keep only the items with these tags, as in `{"domain": ["speech", "music"]}`.
        seed: For the sample, and for models that sample. By default 0.
        third_party_downloads: Fetch clips from hosts that a data set links to.
        columns: Which column of your table plays a role, as in `{"label": "digit"}`.
        answers: How your table names the right choice.
        encoding: Of your text files that are not UTF-8, such as `"cp1252"`.
        prompt: A file with your own prompt template, or `"paper"` for the benchmark's authors'.
        system: A system prompt, in place of the benchmark's and any row's: its text, `"@FILE"` or a `Path`.
            `""` sends none.
        shots: How many solved examples to put before each item, chosen with `seed`.
        media: What to send of a video. By default both.
        reply: `"audio"` asks the model to answer aloud.
        asr: The speech recogniser whose transcripts of spoken replies are scored, given like `model`.
        speaker_model: For speech synthesis, what compares the voices. By default ECAPA, or else WavLM.
        through: Ask again with the audio passed through a codec, or through each of several: a CODEC such
            as `"opus:6k,12k"`, or your own function or object.
        degrade: Ask again with the audio degraded: `"noise:20,10,0"` (dB), `"telephone"`, `"reverb:0.5"`
            or `"speed:1.2"`.
        judge: The model that grades open replies, given like `model`.
        judge_prompt: A file with your own prompt for the judge, or `"paper"`.
        align: A model that maps unparsed replies to a choice.
        normaliser: For transcripts: `"english"`, `"unicode"` or `"none"`. By default, spoken words count.
        keywords: The terms for `keyword_recall`: a list, or a file with one to a line.
        metrics: Your own metrics of replies: each `"python:FILE.py:NAME"`, or a function of the item and the
            reply.
        gap: Tags whose groups are tested against each other.
        against: An earlier run or its folder. The result's `against` has the paired difference and a verdict.
        until: Stop early: `"decided"`, once that verdict is clear, or at a half-width such as `"2%"`.
        fail_if_worse: Raise `WorseError` on the verdict `worse`, once every run is stored.
        out: The folder that runs are kept in. By default `runs`.
        fresh: Reuse nothing, and set the earlier records aside.
        max_cost: Stop once this call has spent so much. It needs prices in the SPEC.
        concurrency: The most requests in flight. By default it adapts, up to 32.
        allow_failed: Go on past at least this many failed items, where repeated failures would stop the run.
        progress: Show progress on standard error.
        ray: Spread local models and codecs over a Ray cluster: `"local"`, `"auto"` or its HOST:PORT.
        ray_workers: How many workers. By default one for each GPU, or as many as fit.
        ray_cpus: CPUs for each worker. By default up to 4.
        ray_gpus: GPUs for each worker. By default 1, if there are any.
    """
    return _one_run(benchmark, model, _arguments(config, options, RunKeywords), {})


def _one_run(
    benchmark: BenchmarkEntry | None, model: object, given: Arguments, audit: Mapping[str, Any]
) -> Run:
    with given.blaming():
        benchmarks, models = (
            given.listed("benchmarks", _one_or_none(benchmark)),
            given.listed("models", _one_or_none(model)),
        )
        if len(benchmarks) > 1 or len(models) > 1:
            fix = "Name the one to audit." if audit else "Name one, or use earmark.run_all."
            raise InputError(
                f"The config file lists several {'models' if models[1:] else 'benchmarks'}. {fix}"
            )
        if benchmarks and is_suite(name := source_of(benchmarks[0])):
            raise InputError(
                f"{name} stands for several benchmarks. Audit one at a time."
                if audit
                else f"{name} stands for several runs. Use earmark.run_all([{name!r}], [model])."
            )
        checked = _run_options({**audit, **given.options()}, models)
        results = evaluate_models(benchmarks, models, checked, _progress_display(checked))
    (result,) = results
    assert isinstance(result, Run)  # only a suite's members are skipped
    return result


@_with_keywords
def run_all(
    benchmarks: Sequence[BenchmarkEntry] = (),
    models: Sequence[object] = (),
    *,
    config: PathLike | None = None,
    **options: Unpack[RunKeywords],
) -> Iterator[Run | Skipped]:
    """Evaluate each model on each benchmark or suite. The keywords are those of `run`.

    This call checks everything, before the first request. The runs are made as you iterate, and each is
    yielded as it ends. Members of a suite whose data cannot be had come first, as `Skipped`.

    A benchmark may carry its own options, as in `{"benchmark": "mmau", "limit": 100}`.
    """
    if not (is_several(benchmarks) and is_several(models)):
        raise InputError("run_all takes a list of benchmarks and a list of models.")
    given, models = _arguments(config, options, RunKeywords), list(models)
    with given.blaming():
        checked = _run_options(given.options(), models)
        return evaluate_models(
            given.listed("benchmarks", benchmarks),
            given.listed("models", models),
            checked,
            _progress_display(checked),
        )


@_with_keywords
def audit(
    benchmark: BenchmarkEntry | None = None,
    model: object = None,
    *,
    config: PathLike | None = None,
    **options: Unpack[AuditKeywords],
) -> Run:
    """Run a model on the same items with and without what it should be listening to.

    The result's `notes` end with the findings in words. The other arguments are those of `run`, but for
    `against` and the two that go with it.

    Args:
        controls: Any of `silence`, `swapped`, `transcript`, `rotated`, `no-video` and `no-audio`. By
            default, all that apply.
        asr: The speech recogniser for the `transcript` control, and for any spoken replies.
    """
    return _one_run(benchmark, model, _arguments(config, options, AuditKeywords), {"controls": ()})


@_with_keywords
def check(
    benchmarks: Sequence[BenchmarkEntry] = (),
    model: object = None,
    *,
    config: PathLike | None = None,
    download: bool = False,
    **options: Unpack[CheckKeywords],
) -> "list[Check | Skipped]":
    """Find faults in each benchmark's data, and estimate the bill, with no request to any model.

    Media that are not yet on this machine are left unchecked, unless `download` is set. The other keywords
    are those of `run`.
    """
    from earmark.evaluate.check import check_all

    if not is_several(benchmarks):
        raise InputError("check takes a list of benchmarks.")
    # A config file's prompts enter the bill too.
    given = _arguments(config, options, BenchmarkKeywords)
    with given.blaming():
        checked, models = (
            RunOptions(**given.options()),
            given.listed("models", _one_or_none(model), needed=False),
        )
        with show_progress("check", shown=checked.progress) as report:
            return check_all(
                given.listed("benchmarks", benchmarks), models, checked, report, download=download
            )


@_with_keywords
def run_codecs(
    codecs: Sequence[object] = (),
    data: Sequence[PathLike] = (),
    *,
    config: PathLike | None = None,
    **options: Unpack[CodecKeywords],
) -> Iterator[Run | Skipped]:
    """Evaluate each codec on each source of audio.

    As with `run_all`, this call checks everything, and the runs are made as you iterate. The keywords that
    are not listed here are those of `run`.

    Args:
        codecs: Each a CODEC such as `"opus:6k"`, a list such as `"opus:6k,12k"`,
            or your own function or object.
        data: Each a folder of audio, a table, or a corpus by name.
        axes: Any of `reconstruction`, `stability`, `perplexity` and `probes`. By default, all that apply.
        metrics: The reconstruction metrics, such as `["pesq", "stoi"]`. Your own is `"python:FILE.py:NAME"`,
            or a function of the original and the output, as `Audio`.
        asr: The speech recogniser for WER. By default `"hf:openai/whisper-base"`.
        speaker_model: For speaker similarity. By default ECAPA, or else WavLM.
        preset: The size of the perplexity's language model: `"small"` or `"paper"`.
        probe_head: `"linear"`, the default, or `"paper"`, which adds the paper's head as the official rule.
        probe_epochs: For the paper's head. By default the task's own number.
        concurrency: How many clips are measured at once. By default one for each core.
    """
    from earmark.evaluate.codec.options import CodecOptions
    from earmark.evaluate.codec.plan import evaluate_codecs

    if not (is_several(codecs) and is_several(data)):
        raise InputError("run_codecs takes a list of codecs and a list of sources.")
    given = _arguments(config, options, CodecKeywords)
    with given.blaming():
        checked = CodecOptions(**given.options())
        return evaluate_codecs(
            given.listed("codecs", codecs), given.listed("data", data), checked, _progress_display(checked)
        )


@_with_keywords
def score(
    target: BenchmarkSource | Run,
    file: PathLike | None = None,
    *,
    reply_key: str | None = None,
    name: str | None = None,
    language: str | None = None,
    format: str | None = None,
    **options: Unpack[ScoreKeywords],
) -> Run:
    """Score without the model: a run again, a file with references and replies, or `file` against `target`.

    The keywords that are not listed here are those of `run`. `judge` and `align` add their verdicts beside
    any that a run has, and `asr` transcribes its spoken replies anew. A stored run keeps its items and its
    folder, so it takes no keyword that reads a file, selects items or places a run.

    Args:
        target: A run or its folder, or a file with references and replies. With `file`, a benchmark or the
            references: a table, Kaldi `text`, sclite `trn` or plain lines.
        file: The replies.
        reply_key: The column of the replies.
        name: The system's name.
        language: The language of the rows that state none.
        format: `"kaldi"`, `"trn"` or `"lines"`, for files with no header that could be read in two ways.
    """
    reading = Reading(reply_key, [] if name is None else [name], language, format)
    sources = [target] if file is None else [target, file]
    (result,) = _score(sources, reading, _given(options), as_references=True)
    return result


@_with_keywords
def score_all(
    sources: Sequence[BenchmarkSource | Run],
    *,
    reply_key: str | None = None,
    name: Names | None = None,
    language: str | None = None,
    format: str | None = None,
    **options: Unpack[ScoreKeywords],
) -> Iterator[Run]:
    """Score several systems' files. This call checks them all, and each run is stored as you iterate.

    If every file holds both references and replies, each is a system. Otherwise the first is the benchmark
    or the references, and the others are replies. The keywords are those of `score`, and `name` has a name
    for each system, in their order.
    """
    if not is_several(sources) or not (sources := list(sources)):
        raise InputError(
            "score_all takes a list of files, after their benchmark or references if they need any."
        )
    reading = Reading(reply_key, [] if name is None else as_list(name), language, format)
    return _score(sources, reading, _given(options), as_references=False)


def _score(
    sources: Sequence[BenchmarkSource | Run], reading: Reading, given: dict[str, Any], *, as_references: bool
) -> Iterator[Run]:
    if len(sources) == 1 and (folder := run_folder_named_by(sources[0])) is not None:
        _refuse_options_for_files(reading, given)
        options = RunOptions(**given)
        return iter([rescore_run(folder, options, _progress_display(options))])
    files = [source for source in sources if not isinstance(source, Run)]
    if len(files) < len(sources):
        raise InputError("Give either a run alone, or a benchmark and a file of replies.")
    options = RunOptions(**given)
    return score_files(files, reading, options, _progress_display(options), as_references=as_references)


def run_folder_named_by(source: BenchmarkSource | Run) -> Path | None:
    """None if the source is data: a file, rows, a data folder or a hub data set."""
    if isinstance(source, Run):
        return source.folder
    if not isinstance(source, str | os.PathLike):
        return None
    place = Location.parse(source)
    if not place.exists:
        raise InputError(
            f"{place.path} is not a run or a file: it does not exist. A benchmark needs a file after it."
        )
    if place.path is None or place.config or place.split:
        return None
    # Reading a folder of runs as one run says how to name the run.
    patterns = (RECORDS, MANIFEST, f"*/{RECORDS}", f"*/*/{RECORDS}", f"*/*/*/{RECORDS}")
    return place.path if any(any(place.path.glob(pattern)) for pattern in patterns) else None


def _refuse_options_for_files(reading: Reading, given: Mapping[str, Any]) -> None:
    if reading != Reading():
        raise InputError(
            "Give either a run alone, or files of replies: --reply-key, --name, --language and --format "
            "say how to read a file."
        )
    for name in ("data", "limit", "limit_per_task", "where", "seed", "columns", "answers", "out", "fresh"):
        if name in given and given[name] is not False:
            raise InputError(
                f"{name}: not an option of scoring a run again, which keeps its items and its folder."
            )


def compare(
    runs: Runs = (),
    *,
    published: bool = False,
    benchmark: str | None = None,
    where: Where | None = None,
    by: str | None = None,
    metric: str | None = None,
    rule: str | None = None,
    show: str | Iterable[str] = (),
    fail_if_worse: bool = False,
    allow_failed: int | None = None,
) -> "Comparison":
    """Rank runs, and test their differences on the items that they share. A folder stands for its runs.

    Args:
        published: Set the runs among their benchmark's published figures.
        benchmark: Keep only the runs of this benchmark or suite.
        where: Keep only the items with these tags.
        by: A tag, for scores and differences by group.
        metric: The metric to rank by. By default the headline.
        rule: `"careful"`, the default, `"official"` or `"aligned"`.
        show: The columns: metrics, such as `"pesq"` or `"wer:official"`, or their headings.
        fail_if_worse: Of two runs, raise `WorseError` if the second is worse than the first.
        allow_failed: How many items either of those two may have failed.
    """
    from earmark.report.columns import ChosenColumns
    from earmark.report.comparison import Comparison
    from earmark.results.compare.compared import ComparedRuns

    checked, sources = CommonOptions(where=where or {}, allow_failed=allow_failed or 0), as_list(runs)
    compared = ComparedRuns(
        sources,
        published=published,
        benchmark=benchmark,
        where=checked.filters,
        by=by,
        metric=metric,
        rule=rule,
    )
    names = as_names(show)
    chosen = ChosenColumns(names, compared, keep_order=metric is not None) if names else None
    if not fail_if_worse:
        return Comparison(compared, chosen=chosen)
    from earmark.results.against import gate_second_run

    verdict = gate_second_run(compared, sources, checked.allow_failed)
    comparison = Comparison(compared, verdict, chosen)
    if verdict.result.verdict == "worse":
        raise WorseError(f"The second run is worse than the first, {verdict.result.run}.", comparison)
    return comparison


def listen(
    runs: Runs,
    *,
    items: int | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    build: bool = True,
    new: bool = False,
) -> "ListeningTest":
    """The blind MUSHRA test of these runs, built unless it exists; or the test in a given folder.

    It has `items` clips (10), chosen with `seed` (0), and is kept in `out` (beside the runs). A study in
    progress goes on though its runs have changed, unless a `new` one is asked for.
    """
    from earmark.web.listening import find_or_build

    folder = None if out is None else as_path(out, "--out")
    return find_or_build(as_list(runs), items=items, seed=seed, out=folder, build=build, new=new)


def view(
    runs: Runs,
    *,
    html: PathLike | None = None,
    with_audio: bool = False,
    port: int = 0,
    browser: bool = True,
) -> None:
    """Show runs on a local page until interrupted, or write that page into the one file `html`.

    A folder stands for its runs. The file holds audio and video only `with_audio`.
    """
    from earmark.web.viewer.overview import ViewedRuns
    from earmark.web.viewer.routes import viewer_server
    from earmark.web.viewer.single_file import write_single_file

    if with_audio and html is None:
        raise InputError("--with-audio goes with --html FILE. The served page always has the audio.")
    results = ViewedRuns(as_list(runs))
    if html is None:
        viewer_server(results, port).serve_until_interrupted("Viewer", open_browser=browser)
    else:
        write_single_file(results, as_path(html, "--html"), with_audio=with_audio)


def synthesise(
    kind: str,
    to: PathLike,
    *,
    count: int | None = None,
    writer: object = None,
    validator: object = None,
    speech: str | None = None,
    voices: Sequence[str] | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Path:
    """Make a spoken test set of `conversations` or `roles` in the folder `to`, and return its table.

    Args:
        count: How many conversations or sentences. By default 20.
        writer: The model that writes the text. By default templates do.
        validator: The model that checks the writer's text.
        speech: `"piper"`, the default, or `"openai:NAME[@URL]"`.
        voices: The names of the voices that speak.
        seed: Draws the items. By default 0.
        progress: Show progress on standard error.
    """
    from earmark.synth.build import build

    with show_progress(kind, shown=progress) as report:
        return build(
            kind,
            as_path(to, "--to"),
            report,
            count=20 if count is None else count,
            seed=0 if seed is None else seed,
            writer=writer,
            validator=validator,
            speech="piper" if speech is None else speech,
            voices=() if voices is None else voices,
        )


def load_run(folder: PathLike) -> Run:
    """Open a stored run. It needs no data, model or cache."""
    return Run(ScoredRun(read_run(as_path(folder, "A run's folder"))))


def list_benchmarks() -> dict[str, str]:
    """Every name that `run` or `run_all` takes, with a line on what it is."""
    suites = {
        name: ", ".join(member.rpartition("/")[2] for member in members)
        for name, members in all_suites().items()
    }
    return {benchmark.name: benchmark.summary for benchmark in all_benchmarks()} | suites | list_published()


def _given(options: Mapping[str, object]) -> dict[str, Any]:
    """Without those that are None, which then take their defaults."""
    return {name: value for name, value in options.items() if value is not None}


def _arguments(config: PathLike | None, options: Mapping[str, object], keywords: type) -> Arguments:
    if config is None:
        return Arguments(_given(options))
    from earmark.evaluate.config import read_config  # a plain run loads no YAML parser

    return read_config(config, _given(options), keywords)


def _run_options(given: Mapping[str, Any], models: Sequence[object]) -> RunOptions:
    """A training loop has a progress display of its own."""
    is_in_loop = "step" in given and not all(isinstance(model, str) for model in models)
    return RunOptions(**{"progress": False, **given} if is_in_loop else given)


def _one_or_none(one: _Result | None) -> list[_Result]:
    return [] if one is None else [one]


def _progress_display(options: CommonOptions) -> ShowProgress:
    return partial(show_progress, shown=options.progress)
