"""The tutorial's commands are run as written, and print what it shows."""

import re
import shlex
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest

from earmark.web.server import Server
from tests.support.cli import earmark_cli

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def lines_of(text):
    """Without what differs between machines: the hash in a folder's name, and the padding."""
    return [
        " ".join(re.sub(r"-[\da-f]{8}\b", "", line).split()) for line in text.splitlines() if line.strip()
    ]


def assert_is_excerpt(shown, printed):
    rest = iter(lines_of(printed))
    assert [line for line in lines_of(shown) if line not in rest] == [], printed


@pytest.mark.weights
def test_the_tutorial_can_be_followed(here, monkeypatch):
    pytest.importorskip("transformers")
    pages = []

    def visit(server, *_, **__):
        with server, urlopen(server.url) as response:
            pages.append(response.read())

    monkeypatch.setattr(Server, "serve_until_interrupted", visit)
    (here / "src").symlink_to(ROOT / "src")
    after_demo = PAGE[PAGE.index("## 2.") :]  # the demo's models are too large for a test
    printed, checked = "", 0
    for block in _BLOCK.finditer(after_demo):
        language, content = block.groups()
        if language == "text":
            assert_is_excerpt(content, printed)
            checked += 1
        elif language != "sh":
            Path(re.findall(r"Save this as `(.+?)`", after_demo[: block.start()])[-1]).write_text(content)
        for program, *words in map(shlex.split, content.splitlines() if language == "sh" else ()):
            if program == "earmark":
                outcome = earmark_cli(*words)
                assert outcome.status == 0, outcome.stderr
                printed = outcome.stdout
            elif program == "cd":
                monkeypatch.chdir(*words)
            else:
                subprocess.run([program, *words], check=True)
    assert checked >= 3
    assert [b"<html" in page for page in pages] == [True]
    assert "wav2vec2" in Path("report.html").read_text(encoding="utf-8")
