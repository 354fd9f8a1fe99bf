"""Which curve a codec lies on, and where."""

import pytest

import earmark
from earmark.codecs.registry import open_codec, series_of
from tests.support.media import noise, write_audio


@pytest.mark.parametrize(
    ("spec", "series"),
    [
        ("opus:16k,name=X", "opus"),
        ("opus:6k,rate_hz=8000", "opus,rate_hz=8000"),
        ("mimi,codebooks=4,device=cpu", "mimi"),
        ("speex,quality=4", "speex"),
        ("lyra:weights,bit_rate=6k", "lyra:weights"),
        ("hf:2024/codec,codebooks=2", "hf:2024/codec"),
        ("python:a.py:Codec,levels=4", "python:a.py:Codec"),
        ("files:6k,stated_bit_rate=6k", "files:6k"),
        ("files:low,series=Ours", "Ours"),
    ],
)
def test_a_series_is_the_codec_whatever_its_rate_or_name(spec, series):
    assert series_of(spec) == series


@pytest.mark.parametrize("written", ["6", "fast", "", "-6k"])
def test_a_stated_bit_rate_that_is_not_in_bits_a_second_is_refused(written):
    with pytest.raises(earmark.InputError, match="in bit/s, such as 6k"):
        open_codec(f"g722,stated_bit_rate={written}")


def test_folders_with_stated_rates_make_one_series_and_a_rate_can_be_corrected(here):
    for folder in ("clips", "low", "high"):
        write_audio(here / folder / "a.wav", noise(0.5))

    def measured(*codecs):
        return list(earmark.run_codecs(codecs, ["clips"], metrics="mel_distance", progress=False))

    measured("files:high,series=Ours,stated_bit_rate=60k", "files:low,series=Ours,stated_bit_rate=1500")
    (high,) = measured("files:high,series=Ours,stated_bit_rate=6k")
    assert earmark.load_run(high.folder).score("bit_rate_kbps").value == pytest.approx(6)
    by_rate = earmark.compare("runs").render().partition("by bit rate")[2]
    rows = [line.split()[:3] for line in by_rate.splitlines() if line.split()[:1] == ["Ours"]]
    assert rows == [["Ours", "files:low", "1.50"], ["Ours", "files:high", "6.00"]]
    assert "is stated, and not measured" in by_rate
