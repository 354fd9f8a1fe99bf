import re
import subprocess
import sys
from pathlib import Path

import pytest

from earmark.codecs.registry import CODEC_FORMS, open_codec, open_codecs
from earmark.errors import InputError
from tests.support.media import noise, write_audio


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("vorbis:6k", "names no codec. Write one such as: opus:6k"),
        ("opus", "opus: the bit rate is missing. Give one from 6k to 256k"),
        ("opus:6", "from 6k to 256k"),
        ("opus:fast", '"fast" is not a bit rate'),
        ("opus:6k,colour=red", "unknown option colour. Its options are: name, rate_hz, series, size"),
        ("mp3:33k", "one of 8k, 16k, 24k, 32k, 40k"),
        ("mp3:8k,rate_hz=44100", "rate_hz must be one of 8000, 11025"),
        ("aac:200k,rate_hz=16000", "rate_hz must be one of 44100, 48000"),
        ("g722:48k", "one of 64k"),
        ("codec2:3000", "one of 0.7k, 1.2k"),
        ("speex:8k", "speex,quality=4"),
        ("gsm:13k", "Write gsm"),
        ("encodec:5k", "one of 1.5k, 3k, 6k, 12k, 24k"),
        ("encodec:6k,codebooks=4", "one or the other"),
        ("dac:6k", "dac,codebooks=N"),
        ("hf:", "needs a hub id or a folder"),
        ("mimi,device=tpu", "device must be cpu, mps, cuda"),
        ("lyra:nowhere", "lyra/model_coeffs"),
        ("lyra:nowhere,bit_rate=4k", "one of 3.2k, 6k, 9.2k"),
        ("files:", "Write files:FOLDER"),
        ("python:codec.py", "python:FILE.py:NAME"),
    ],
)
def test_a_bad_spec_is_refused_with_a_hint(spec, hint):
    with pytest.raises(InputError, match=re.escape(hint)):
        open_codec(spec)


def test_name_and_size_are_for_tables_and_leave_the_codec_alone():
    named = open_codec("opus:6k,name=Opus,size=0")
    assert (named.label, named.size) == ("Opus", "0")
    assert named.codec.identity == open_codec("opus:6000").codec.identity


def test_settings_tell_labels_and_identities_apart():
    opened = [open_codec(spec) for spec in ("g722", "opus:6k", "opus:12k", "opus:6k,rate_hz=8000")]
    assert [one.label for one in opened] == ["g722", "opus:6k", "opus:12k", "opus:6k,rate_hz=8000"]
    assert len({str(one.codec.identity) for one in opened}) == 4


def test_its_spec_opens_the_same_codec_again():
    first = open_codec("mp3:32k, rate_hz=16000, name=MP3")
    again = open_codec(first.spec)
    assert (again.label, again.codec.identity) == (first.label, first.codec.identity)


def test_neither_opening_a_neural_codec_nor_running_a_classical_one_imports_torch(tmp_path):
    (tmp_path / "codec").mkdir()
    (tmp_path / "codec" / "config.json").write_text('{"model_type": "dac", "sampling_rate": 24000}')
    (tmp_path / "config.json").write_text('{"model_type": "hubert"}')
    script = """
import sys, numpy
from earmark.codecs.registry import open_codec
from earmark.types import Audio
assert open_codec("hf:codec").codec.traits.rate_hz == 24000
open_codec("units:.")
open_codec("opus:6k").codec.reconstruct(Audio(numpy.zeros(800, "float32"), 8000))
assert not {"torch", "transformers", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_manual_has_every_form():
    manual = (Path(__file__).parents[2] / "docs" / "codecs.md").read_text()
    assert [form for form in CODEC_FORMS if f"`{form}`" not in manual] == []


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("opus:6k,12k", ["opus:6k", "opus:12k"]),
        ("opus:16k,name=X", ["X"]),
        ("g722, opus:6k,name=low,12k,mp3:32k,64k", ["g722", "low", "opus:12k", "mp3:32k", "mp3:64k"]),
        ("files:take 1,2,opus:6k", ["files:take 1,2", "opus:6k"]),
        ("python:own.py:Own,layers=1,2", ["python:own.py:Own,layers=1,2"]),
    ],
)
def test_a_list_is_parted_between_codecs_and_never_inside_a_path_or_an_option(here, text, labels):
    write_audio("take 1,2/a.wav", noise(0.1, 0))
    members = "rate_hz = 8000", "def __init__(self, layers): ...", "def reconstruct(self, samples): ..."
    Path("own.py").write_text("\n    ".join(["class Own:", *members]))
    assert [opened.label for opened in open_codecs([text])] == labels
