"""The manual's examples are run, and its commands and links must exist."""

import glob
import re
import shlex
import sys
import types
from pathlib import Path

import pytest
from typer.main import get_command

import earmark
from earmark.benchmarks import registry
from earmark.cli import app
from tests.support.cli import earmark_cli
from tests.support.media import tone, write_audio

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    lines = re.sub(r"\\\n", " ", "".join(blocks(page, r"\w*"))).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("earmark ")]


@each_page
def test_every_command_uses_options_that_exist(page):
    for words in commands(page):
        command = get_command(app)
        while getattr(command, "commands", None) and words[0] in command.commands:
            command, words = command.commands[words[0]], words[1:] or [""]
        assert not getattr(command, "commands", None), words
        known = {
            option for parameter in command.params for option in parameter.opts + parameter.secondary_opts
        }
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known | {"--help"}


def test_the_reference_names_every_command_and_option():
    reference = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    named = {*re.findall(r"--[\w-]+|earmark \w+", reference)}
    for name, command in get_command(app).commands.items():
        options = [{*each.opts, *each.secondary_opts} for each in command.params if each.opts[0][0] == "-"]
        assert [forms for forms in [{f"earmark {name}"}, *options] if not forms & named] == []


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize(
    "name", ["runs.md", "audit.md", pytest.param("models.md", marks=pytest.mark.weights)]
)
def test_the_commands_that_need_no_data_run(here, name):
    page = ROOT / "docs" / name
    for source in blocks(page, "python"):
        (here / source.splitlines()[0].removeprefix("# ")).write_text(source)
    runnable = [words for words in commands(page) if any("starter" in word for word in words)]
    assert runnable
    for words in runnable:
        outcome = earmark_cli(*(found for word in words for found in glob.glob(word) or [word]))  # noqa: PTH207
        assert outcome.status == 0, outcome.stderr


def test_the_python_example_runs(here, capsys):
    exec(blocks(ROOT / "docs/python.md", "python")[0], {})
    assert "always_b" in capsys.readouterr().out.replace("\\_", "_")


def test_the_example_benchmark_runs(here, monkeypatch):
    module = types.ModuleType("earmark.benchmarks.birds")
    exec(blocks(ROOT / "CONTRIBUTING.md", "python")[0], vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(registry._MODULES, "birds", "birds")
    write_audio(here / "call.wav", tone(2000, 0.1))
    (here / "test.csv").write_text("id,file,species,habitat\n1,call.wav,wren,wood\n2,call.wav,gull,coast\n")
    run = earmark.run("birds", "baseline:first", data=here)
    assert [run.score(group={"habitat": place}).value for place in ("coast", "wood")] == [1, 0]


def test_the_architecture_page_names_only_files_and_functions_that_exist():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    named = re.findall(r"`([\w/]+\.py)`(?: `(\w+)`)?", page)
    assert len(named) > 40
    for file, name in named:
        source = (ROOT / "src/earmark" / file).read_text(encoding="utf-8")
        assert not name or re.search(rf"(def|class) {name}\b", source), (file, name)
