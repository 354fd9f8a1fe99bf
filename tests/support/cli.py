"""Running the command line as a user would, in this process or in its own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from typer import testing

from earmark.cli import app

# The runner would build all commands anew from their annotations for each call.
testing._get_command = cache(testing._get_command)


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def results(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def result(self):
        assert self.stdout, self.stderr
        (only,) = self.results
        return only


def earmark_cli(*arguments):
    outcome = testing.CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )
    return Outcome(outcome.exit_code, outcome.stdout, outcome.stderr)


@contextmanager
def start_earmark(*arguments, env=None, cwd=None):
    """The process is killed on leaving, so that a test that fails does not wait for it for ever."""
    command = [sys.executable, "-m", "earmark", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, env={**os.environ, **(env or {})}, cwd=cwd) as process:
        try:
            yield process
        finally:
            process.kill()


def earmark_process(*arguments, env=None, cwd=None):
    with start_earmark(*arguments, env=env, cwd=cwd) as process:
        stdout, stderr = process.communicate(timeout=300)
    return Outcome(process.returncode, stdout, stderr)


def pick(result, metric="accuracy", rule="careful", **group):
    """The one score of a JSON result with this metric, rule and group."""
    wanted = (metric, rule, group, "original")
    (score,) = [s for s in result["scores"] if (s["metric"], s["rule"], s["group"], s["variant"]) == wanted]
    return score
