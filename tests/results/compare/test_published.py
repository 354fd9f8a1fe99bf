import csv
import json

import pytest

import earmark
from earmark.benchmarks.air_bench.data import FOUNDATION_TAGS
from earmark.benchmarks.registry import averaged_suites, find_benchmark, suite_members
from earmark.results.compare.published import all_boards
from earmark.scoring.synthesis import SIMILARITY, sound_rule
from tests.support.cli import earmark_cli
from tests.support.media import tone, write_audio
from tests.support.rivals import table_named
from tests.support.shared import shared_data
from tests.support.tables import write_rows

pytestmark = pytest.mark.usefixtures("here")

FOUNDATION = "AIR-Bench Foundation: accuracy (%)"


def published(name):
    with shared_data(f"published/{name}.csv").open() as file:
        return list(csv.DictReader(file))


def shipped(title):
    """A board's figures as printed, by system and column title."""
    (board,) = [board for board in all_boards() if board.title.startswith(title)]
    return [
        (
            system,
            {c.title: float(c.show(c.figures[row])) for c in board.columns if c.figures[row] is not None},
        )
        for row, system in enumerate(board.systems)
    ]


def numbers(row, columns):
    return {title: float(row[key]) for title, key in columns.items() if row[key] not in ("", "-")}


def test_air_benchs_figures_are_as_published():
    *tasks, average = published("air-bench_foundation")
    assert [(system, list(row.values())) for system, row in shipped("AIR-Bench Foundation")] == [
        (system, [float(row[system]) for row in (average, *tasks) if row[system]])
        for system in list(average)[1:]
    ]
    chat = published("air-bench_chat")
    columns = {key: key for key in list(chat[0])[2:]}
    assert shipped("AIR-Bench Chat") == [(row["Model"], numbers(row, columns)) for row in chat]


@pytest.mark.parametrize("split", ["Test-mini", "Test"])
@pytest.mark.parametrize(("revision", "file"), [("v05.15.25", "v05.15.25_parsed"), ("original", "original")])
def test_mmaus_figures_are_as_published(split, revision, file):
    columns = {"Overall": f"Avg {split}"} | {name: f"{name} {split}" for name in ("Sound", "Music", "Speech")}
    expected = [(row["model"], numbers(row, columns)) for row in published(f"mmau_{file}")]
    assert shipped(f"MMAU {split.lower()}, {revision}") == [row for row in expected if row[1]]


def test_av_speakerbenchs_figures_are_as_published():
    rows = published("av-speakerbench")
    columns = {key: key for key in list(rows[0])[2:]}
    assert shipped("AV-SpeakerBench") == [(row["Model"], numbers(row, columns)) for row in rows]


def test_ahelms_figures_are_as_published():
    tests = ("paired", "independent", "unanswerable")
    expected = {
        (row["aspect"], row["model"].split("/")[1].replace("_", "+"), row["scenario"]): float(row["value"])
        for row in published("ahelm")
        if not row["subset"] and row["aspect"] != "all" and not row["metric"].startswith(tests)
    }
    assert expected == {
        (board.title[7:].replace(" ", "_"), system, (column.benchmark or "").removeprefix("ahelm/")): figure
        for board in all_boards()
        if board.family == "ahelm"
        for column in board.columns
        for system, figure in zip(board.systems, column.figures, strict=True)
    }


def test_audiocodecbenchs_figures_are_as_published():
    expected, found = {}, {}
    for row in published("audiocodecbench"):
        key = (row["codec"], row["dataset"].lower().removesuffix("-en"), row["variant"] == "first_codebook")
        expected.setdefault((*key, row["dimension"] == "probe"), []).append(float(row["value"]))
    for board in (board for board in all_boards() if board.family == "audiocodecbench"):
        for column in board.columns:
            family, _, data = column.benchmark.removesuffix("-perplexity").rpartition("/")
            for codec, figure in zip(board.systems, column.figures, strict=True):
                if figure is not None:
                    found.setdefault((codec, data, column.first_codebook, bool(family)), []).append(figure)
    assert found == expected


def test_each_published_column_names_a_score_that_its_benchmark_gives():
    for board in all_boards():
        for column in board.columns:
            if board.family != "audiocodecbench" and column.benchmark not in (None, "mmau/test"):
                name, metric = column.benchmark, column.metric
                if suite := suite_members(name):  # its mean, which runs the way that its members do
                    assert [each.mean for each in averaged_suites(suite)] == [metric]
                    name, metric = suite[0], find_benchmark(suite[0]).rules[0].metric
                rules = {(rule.metric, rule.name): rule for rule in find_benchmark(name).rules}
                if SIMILARITY in find_benchmark(name).official_models:  # a run adds it, with its own model
                    rules[SIMILARITY, board.rule] = sound_rule(SIMILARITY, "voice")
                assert rules[metric, board.rule].scale.higher_is_better != column.lower_is_better


@pytest.fixture
def small_model(tmp_path):
    """A run with tiny-audio's published figures, on 20 items of each speech task."""
    shares = [float(row["tiny-audio"]) / 100 for row in published("tiny-audio_air-bench_speech")]
    question = {"question": "?", "choice_a": "x", "choice_b": "y", "answer_gt": "x", "dataset_name": "d"}
    rows = [
        question | {"path": f"{i}.wav", "task_name": task, "response": "AB"[i >= round(20 * share)]}
        for task, share in zip(FOUNDATION_TAGS, shares, strict=False)
        for i in range(20)
    ]
    file = write_rows(tmp_path / "tiny-audio.jsonl", [row | {"uniq_id": i} for i, row in enumerate(rows)])
    return earmark.score("air-bench/foundation", file, limit=180, progress=False)


def test_the_small_model_is_bold_only_where_it_leads(small_model):
    command = ("compare", "runs", "--published", "--where", "domain=speech", "--format", "markdown")
    lines = earmark_cli(*command).stdout.splitlines()
    header, _, *rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")
    ]
    assert (header[:3], len(header), len(rows)) == (["Task", "n", "*tiny-audio†* n=20"], 11, 9)
    assert [row[0] for row in rows if "**" in row[2]] == ["Speaker Gender"]
    assert rows[6][0::10] == ["Intent Classification", "**87.7**"]


def test_a_run_of_some_tasks_stays_out_of_the_average_of_all(small_model):
    table = table_named(earmark.compare(small_model, published=True), FOUNDATION)
    assert (len(table), "Average" in table) == (9, False)


def test_mmau_speech_is_listed_downwards_with_model_sizes(tmp_path):
    write_audio(tmp_path / "a.wav", tone(300, 0.05))
    question = {"audio_id": "a.wav", "question": "?", "choices": ["x", "y"], "task": "speech"}
    rows = [question | {"id": str(i), "answer": "xy"[i >= 14]} for i in range(25)]
    (tmp_path / "questions.json").write_text(json.dumps(rows))
    model = "baseline:first,name=tiny-audio,size=~3B"
    run = earmark.run("mmau", model, data="questions.json", where={"domain": "speech"}, progress=False)
    (table,) = earmark.compare(run, published=True).to_json()["tables"]
    found = [
        (name["text"].rstrip("†"), size["text"] or "-", speech["text"])
        for name, size, speech in table["rows"]
    ]
    expected = [tuple(row.values()) for row in published("tiny-audio_mmau_speech")]
    expected[18] = ("tiny-audio", "~3B", "56.00")  # 14 of 25
    assert sorted(found) == sorted(expected)
    assert [speech for _, _, speech in found] == [speech for _, _, speech in expected]
    assert table["rows"][18][0]["text"] == "tiny-audio†"


def test_a_board_alone_has_its_source_and_caveats_and_people_do_not_compete():
    comparison = earmark.compare(published=True, benchmark="av-speakerbench")
    table = table_named(comparison, "AV-SpeakerBench: accuracy (%)")
    assert [name for name, row in table.items() if row["Overall"]["best"]] == ["Gemini 2.5 Pro (Thinking)"]
    assert all(text in comparison.render("markdown") for text in ("fa6bb0c172", "56.38", "rule: official"))


@pytest.mark.parametrize(
    ("name", "boards"), [("ahelm", 9), ("ahelm/bias", 1), ("air-bench", 2), ("audiocodecbench", 7)]
)
def test_a_suite_shows_each_of_its_boards(name, boards):
    assert (
        earmark_cli("compare", "--published", "--benchmark", name, "--format", "latex").stdout.count(
            "caption"
        )
        == boards
    )
