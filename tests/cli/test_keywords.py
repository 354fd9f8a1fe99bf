"""A command's flags, its function's keywords and the options are each declared, and must stay in step."""

import inspect
from dataclasses import fields

import pytest
from typer.main import get_command

import earmark
from earmark import api
from earmark.cli import app
from earmark.evaluate.codec.options import CodecOptions
from earmark.evaluate.options import RunOptions
from tests.support.cli import earmark_cli

COMMANDS = get_command(app).commands
FUNCTIONS = {
    "run": "run_all",
    "audit": "audit",
    "check": "check",
    "score": "score_all",
    "codec": "run_codecs",
}
SCRIPT_FLAGS = {
    "model_name", "data_path", "category", "sub_category", "task_id", "audio", "visual", "num_frames",
    "temp_dir",
}  # fmt: skip
# Flags that only print, or that give a positional argument.
NO_KEYWORD = {"run": {"model", *SCRIPT_FLAGS}, "audit": {"model"}, "check": {"model"}, "codec": {"data"}}
NO_FLAG = {"audit": {"align", "gap", "speaker_model"}}


class Called(Exception):  # noqa: N818
    pass


def stop_with_keywords(*arguments, **keywords):
    raise Called(keywords)


def keywords_of(function):
    parameters = inspect.signature(getattr(earmark, function)).parameters.values()
    return {parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY}


def flags_of(command):
    """By the keyword that each stands for."""
    left_out = {"as_json", *NO_KEYWORD.get(command, ())}
    return {
        "columns" if param.name == "column" else param.name: param
        for param in COMMANDS[command].params
        if param.param_type_name == "option" and param.name not in left_out
    }


@pytest.mark.parametrize(("command", "function"), FUNCTIONS.items())
def test_a_command_has_a_flag_for_each_keyword_of_its_function(command, function):
    assert {*flags_of(command), "progress", *NO_FLAG.get(command, ())} == keywords_of(function)


@pytest.mark.parametrize(("command", "function"), FUNCTIONS.items())
def test_each_flag_arrives_as_the_keyword_of_its_name(here, monkeypatch, command, function):
    monkeypatch.setattr(api, function, stop_with_keywords)
    needed = {"run": ["--model", "m"], "audit": ["--model", "m"], "codec": ["--data", "file"]}.get(
        command, []
    )
    (here / "file").touch()

    def passed(*words):
        with pytest.raises(Called) as called:
            earmark_cli(command, "file", *needed, *words)
        return called.value.args[0]

    unset = passed()
    for keyword, flag in flags_of(command).items():
        value = [] if flag.is_flag else ["a=b" if keyword in ("where", "columns") else "7"]
        changed = {name for name, got in passed(flag.opts[0], *value).items() if got != unset.get(name)}
        assert changed == {keyword}


@pytest.mark.parametrize(
    ("function", "arguments", "not_options"),
    [
        ("run", ("starter", "m"), ("config",)),
        ("run_all", (["starter"], ["m"]), ("config",)),
        ("audit", ("starter", "m"), ("config",)),
        ("check", (["starter"],), ("download", "config")),
        ("score", ("mmau", "file"), ("reply_key", "name", "language", "format")),
        ("score_all", (["mmau", "file"],), ("reply_key", "name", "language", "format")),
        ("run_codecs", (["opus:6k"], ["clips"]), ("config",)),
    ],
)
def test_each_keyword_arrives_as_the_option_of_its_name(monkeypatch, function, arguments, not_options):
    options = CodecOptions if function == "run_codecs" else RunOptions
    monkeypatch.setattr(options, "__init__", stop_with_keywords)
    given = {keyword: object() for keyword in keywords_of(function).difference(not_options)}
    with pytest.raises(Called) as called:
        getattr(earmark, function)(*arguments, **given)
    assert called.value.args[0] == given


def test_every_option_has_a_keyword():
    for options, functions in ((RunOptions, ["run", "audit"]), (CodecOptions, ["run_codecs"])):
        keywords = set().union(*map(keywords_of, functions)) - {"config"}
        assert {option.name for option in fields(options) if option.init} == keywords
    assert keywords_of("run") == keywords_of("run_all")
    assert keywords_of("score") == keywords_of("score_all")
