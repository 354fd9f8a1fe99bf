import os

import pytest

import earmark
from tests.support.cli import earmark_cli, earmark_process, pick
from tests.support.tables import pitch_table, python_model

CLASS = """
import ctypes

class Fixed:
    def __init__(self, letter, **secrets):
        self.letter = letter

    def load(self):
        print("loading, from Python")
        ctypes.CDLL(None).printf(b"loading, from native code")

    def __call__(self, request):
        return self.letter
"""


def test_a_class_gets_its_options_and_cannot_spoil_the_json_or_leak_a_key(here):
    model = python_model(here, CLASS, "Fixed") + ",letter=B,name=mine,accessToken=hunter2"
    model += ",address=http://me:hunter2@localhost/x?api_key=hunter2"
    outcome = earmark_process(
        "run", pitch_table(here, 2), "--model", model, "--json", env={"PYTHONUNBUFFERED": ""}
    )
    assert (outcome.result["system"], pick(outcome.result)["value"]) == ("mine", 0.5)
    assert "from Python" in outcome.stderr
    assert "from native code" in outcome.stderr
    assert all(b"hunter2" not in path.read_bytes() for path in here.glob("runs/*/*/*"))


def test_editing_a_file_that_the_model_imports_makes_a_new_run(here):
    table = pitch_table(here, 1)
    model = python_model(here, "from settings import LETTER\ndef fixed(request): return LETTER", "fixed")
    scores = []
    for text in ("LETTER = 'A'", "LETTER = 'B'  # edited"):
        (here / "settings.py").write_text(text)
        scores.append(pick(earmark_process("run", table, "--model", model, "--json").result)["value"])
    assert scores == [1, 0]


@pytest.mark.parametrize(
    ("source", "options", "status", "message"),
    [
        ("def other(request): pass", "", 2, "defines no model. It defines: other"),
        ("def model(request): pass", ",speed=2", 2, "unknown option speed"),
        (
            "class model:\n def __call__(self, request): pass",
            ",speed=2",
            2,
            "unexpected keyword argument 'speed'",
        ),
        ("model = 3", "", 2, "is not a model"),
        ("\nimport not_installed", "", 1, "No module named 'not_installed' (model.py, line 2)"),
        ("import sys\ndef model(request): sys.exit('no weights')", "", 1, "no weights"),
        ("def model(request): return 2", "", 1, "returned the type int"),
    ],
)
def test_a_faulty_model_file_gets_a_message_not_a_traceback(here, source, options, status, message):
    outcome = earmark_cli(
        "run", pitch_table(here, 1), "--model", python_model(here, source, "model") + options
    )
    assert (outcome.status, outcome.stdout) == (status, "")
    assert message in outcome.stderr


def test_an_installed_package_adds_a_scheme_through_an_entry_point(here, monkeypatch):
    (here / "acme_models.py").write_text(
        "def make(name, suffix=''):\n    return lambda request: name + suffix"
    )
    info = here / "acme_models-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-models\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[earmark.models]\nacme = acme_models:make\n")
    monkeypatch.syspath_prepend(here)
    result = earmark_cli("run", pitch_table(here, 1), "--model", "acme:200,suffix=Hz", "--json").result
    assert (result["system"], result["counts"]["items"]) == ("acme:200", 1)
    assert '"200Hz"' in (here / result["run"] / "records.jsonl").read_text()
    assert "acme:NAME" in earmark_cli("list").stdout


@pytest.mark.parametrize(
    "source",
    [
        "import helper\ndef f(request): return helper.LETTER",
        "def f(request):\n import helper\n return helper.LETTER",
    ],
)
def test_two_models_each_get_their_own_neighbour_of_the_same_name(here, source):
    models = []
    for letter in "AB":
        (here / letter).mkdir()
        (here / letter / "helper.py").write_text(f"LETTER = {letter!r}")
        models += ["--model", python_model(here / letter, source, "f")]
    results = earmark_cli("run", pitch_table(here, 1), *models, "--json").results
    assert [pick(result)["value"] for result in results] == [1, 0]


def test_an_async_model_is_unloaded_too(here):
    steps = []

    class Waiting:
        def load(self):
            steps.append("load")

        async def __call__(self, request):
            return "A"

        def unload(self):
            steps.append("unload")

    earmark.run(pitch_table(here, 2), Waiting())
    assert steps == ["load", "unload"]


def test_a_load_that_would_never_be_awaited_is_refused(here):
    class Waiting:
        async def load(self): ...

        async def __call__(self, request): ...

    with pytest.raises(earmark.InputError, match="load must be a plain function"):
        earmark.run("starter", Waiting())


def test_a_model_that_changes_the_working_directory_does_not_move_the_runs(here):
    class Vendored:
        def load(self):
            os.chdir(here / "repo")

        def __call__(self, request):
            return "A"

    (here / "repo").mkdir()
    runs = list(earmark.run_all([pitch_table(here, 2)], [Vendored(), "baseline:first"]))
    assert [earmark.load_run(run.folder).counts.scored for run in runs] == [2, 2]
    assert (len(list(here.glob("runs/pitches/*"))), list((here / "repo").iterdir())) == (2, [])
