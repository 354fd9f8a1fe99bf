import io

import av
import numpy as np
import pytest

from earmark.media import decoders, source, unindexed
from earmark.media.audio import decode_audio
from tests.support.media import noise, tone, write_audio


@pytest.fixture(autouse=True)
def nothing_kept(monkeypatch):
    monkeypatch.setattr(decoders, "_FAR_S", 3)
    monkeypatch.setattr(unindexed, "_idle", [])
    yield
    for kept in unindexed._idle:
        kept.closing.close()


def test_a_span_is_the_same_whatever_was_read_before_and_follows_a_changed_file(tmp_path, monkeypatch):
    starts_s = (9.3, 4, 7.77, 9.3)
    for seed in (1, 2):
        path = write_audio(tmp_path / "a.aac", noise(11, seed))
        spans = [decode_audio(path, None, start_s, start_s + 1).samples for start_s in starts_s]
        with monkeypatch.context() as patch:
            patch.setattr(unindexed, "lacks_index", lambda container: False)
            for start_s, span in zip(starts_s, spans, strict=True):
                np.testing.assert_array_equal(span, decode_audio(path, None, start_s, start_s + 1).samples)


def test_the_file_is_read_through_once_for_all_its_spans(tmp_path, monkeypatch):
    path, sizes = tmp_path / "long.aac", []
    path.write_bytes(write_audio(tmp_path / "a.aac", noise(5)).read_bytes() * 150)

    class Counting(io.FileIO):
        def readinto(self, buffer):
            sizes.append(super().readinto(buffer))
            return sizes[-1]

    monkeypatch.setattr(source.io, "FileIO", Counting)
    decode_audio(path, None, 740, 741)
    assert sum(sizes) > path.stat().st_size * 0.9
    sizes.clear()
    decode_audio(path, None, 730, 731)
    assert sum(sizes) < path.stat().st_size / 4


@pytest.mark.parametrize("start_s", [2.5, 9])
def test_a_span_of_ac3_is_in_its_place_though_a_frame_lasts_no_whole_number_of_ticks(tmp_path, start_s):
    path = write_audio(tmp_path / "a.ac3", tone(440, 11, 44100), 44100)
    with av.open(path) as container:
        whole = np.concatenate([frame.to_ndarray()[0] for frame in container.decode()])
    span = decode_audio(path, None, start_s, start_s + 1).samples
    # One sample off would be 0.03. The decoder's dither is far less.
    np.testing.assert_allclose(span, whole[round(start_s * 44100) :][:44100], atol=0.005)
