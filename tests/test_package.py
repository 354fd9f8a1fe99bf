import json
import os
import re
import subprocess
import sys
import zipfile
from email.parser import BytesParser
from pathlib import Path

import earmark
from tests.support.tables import pitch_table

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True, **options
    ).stdout


def test_every_public_name_resolves():
    assert all(getattr(earmark, name) is not None for name in earmark.__all__)


def test_a_plain_run_loads_no_heavy_library(tmp_path):
    script = "import earmark, sys; earmark.run('starter', 'baseline:first'); print(*sys.modules)"
    loaded = set(python("-c", script, cwd=tmp_path).split())
    assert not loaded & {"torch", "transformers", "scipy.stats", "pyarrow", "huggingface_hub", "aiohttp"}
    assert "earmark.report.comparison" not in loaded


def test_a_missing_extra_gets_its_install_command(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from earmark.cli import main; main()"
    command = [sys.executable, "-c", script, "run", "starter", "--model", "hf:openai/whisper-tiny"]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert finished.returncode == 2
    assert 'pip install ".[local]"' in finished.stderr


def test_the_wheel_needs_no_torch_and_works_outside_the_checkout(tmp_path):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    (metadata,) = tmp_path.glob("site/*.dist-info/METADATA")
    core = [
        line
        for line in BytesParser().parsebytes(metadata.read_bytes()).get_all("Requires-Dist")
        if "extra" not in line
    ]
    assert core
    assert not [line for line in core if line.startswith(("torch", "transformers"))]
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = python(
        "-m", "earmark", "run", "starter", "--model", "baseline:first", "--json", cwd=tmp_path, env=env
    )
    result = json.loads(printed)
    assert result["counts"]["scored"] == 40
    assert str(tmp_path / "site") in (tmp_path / result["run"] / "items.jsonl").read_text()


def test_a_fresh_run_on_wav_files_loads_no_numpy(tmp_path):
    table = pitch_table(tmp_path, 1)
    run = f"earmark.run({str(table)!r}, 'baseline:first', fresh=True)"
    script = f"import earmark, sys; {run}; print(*sys.modules)"
    assert "numpy" not in python("-c", script, cwd=tmp_path).split()


def groups_repeated_possessively(line):
    """How each such group opens."""
    opened = []
    for token in re.findall(r"\\.|\[(?:\\.|[^\]\\[])+\]|\(\?.|\(|\)(?:[*+?]\+|\{+[\d,]+\}+\+)?", line):
        if token.startswith("("):
            opened.append(token)
        elif token.startswith(")"):
            opening = opened.pop() if opened else "on an earlier line"
            if token.endswith("+"):
                yield opening


def test_a_group_that_is_repeated_possessively_is_atomic():
    """Debian 12's Python 3.11.2 finds `(?:ab?c)*+` in all of "aca". With `(?>` it rightly finds "ac"."""
    assert re.match("(?>ab?c)*+", "aca").group() == "ac"
    assert list(groups_repeated_possessively(r"(?:a(?>[)]|\()++)*+(b)+")) == ["(?>", "(?:"]
    lines = [line for path in (ROOT / "src").rglob("*.py") for line in path.read_text("utf-8").splitlines()]
    assert not [line for line in lines if "+" in line and set(groups_repeated_possessively(line)) - {"(?>"}]
