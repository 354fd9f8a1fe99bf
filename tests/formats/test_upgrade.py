"""The last release's own code stores some runs, and ours is given the same commands."""

import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.cli import earmark_cli
from tests.support.media import noise, tone, write_audio
from tests.support.openai_server import OpenAIServer, error
from tests.support.tables import pitch_table, write_rows

RELEASE = "3bd3b94"
# In one process, since most of a command's time is its start.
RUN_ALL = """
import json, sys
from earmark.cli import app
for command in json.loads(sys.argv[1]):
    app([*command, "--json"], standalone_mode=False)
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = subprocess.run(
        ["git", "archive", "--format=zip", RELEASE, "src"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"needs the commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)

    def run(*commands):
        env = os.environ | {"PYTHONPATH": str(folder / "src")}
        printed = subprocess.check_output([sys.executable, "-c", RUN_ALL, json.dumps(commands)], env=env)
        return [json.loads(line) for line in printed.splitlines()]

    return run


def values(result):
    return {
        (s["metric"], s["rule"], s["variant"], s["judge"]): s["value"]
        for s in result["scores"]
        if not s["group"]
    }


def test_the_releases_runs_are_found_again_and_nothing_is_asked_or_coded_twice(here, release):
    table = str(pitch_table(here, 4))
    write_rows(here / "open.jsonl", [{"audio": "0.wav", "question": "Why?", "answer": "rain"}])
    write_audio(here / "clips/a.wav", noise(1))
    with OpenAIServer(lambda call: "Rating: 4" if call.model == "judge" else "A") as server:
        model, judge = f"openai:m@{server.url}", f"openai:judge@{server.url},name=strict"
        ears = f"openai:ears@{server.url},api=transcribe"
        commands = [
            ["run", table, "--model", model, "--through", "opus:16k", "--degrade", "noise:10"],
            ["run", table, "--model", f"{ears}+{model}"],
            ["run", "open.jsonl", "--model", model, "--judge", judge],
            ["audit", table, "--model", model, "--asr", ears],
            ["codec", "opus:16k", "--data", "clips", "--metrics", "si_snr"],
        ]
        stored = release(*commands)
        coded = {
            path: path.stat().st_mtime_ns for path in Path(os.environ["EARMARK_CACHE"]).glob("media/*/*")
        }
        sent = []
        server.answer = lambda method, path, *_: sent.append(path) or error(400)
        for command, before in zip(commands, stored, strict=True):
            after = earmark_cli(*command, "--json").result
            assert (after["run"], values(after)) == (before["run"], values(before))
            assert (after["reused"]["count"] > 0, sent) == (True, [])
    assert {
        path: path.stat().st_mtime_ns for path in Path(os.environ["EARMARK_CACHE"]).glob("media/*/*")
    } == coded


def test_replies_that_the_release_got_wrongly_are_not_reused(here, release):
    """One was made from channels that cancelled. The others are older than a `--fresh`."""
    write_audio(here / "opposed.wav", np.stack([tone(200, 0.2), -tone(200, 0.2)], axis=1))
    write_rows(here / "opposed.jsonl", [{"audio": "opposed.wav", "question": "Why?", "answer": "rain"}])
    table = str(pitch_table(here, 4))
    with OpenAIServer() as server:
        model = ["--model", f"openai:m@{server.url}"]
        commands = [["run", "opposed.jsonl", *model], ["run", table, *model]]
        release(*commands, ["run", table, *model, "--fresh", "--limit", "1"])
        assert [earmark_cli(*command, "--json").result["reused"]["count"] for command in commands] == [0, 1]
