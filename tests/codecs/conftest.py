import functools

import pytest

from earmark.media.audio import decode_audio
from tests.support.shared import shared_data


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """Gives the folder of a tiny checkpoint, which is made once."""

    @functools.cache
    def folder_of(family):
        from tests.support import tiny_codecs, tiny_models

        folder = tmp_path_factory.mktemp(family)
        (tiny_models.qwen2_audio if family == "qwen2_audio" else getattr(tiny_codecs, family))(folder)
        return folder

    return folder_of


@pytest.fixture(scope="session")
def speech():
    """The first 20 LibriSpeech clips, at 16 kHz."""
    return [decode_audio(path) for path in sorted(shared_data("audio/librispeech/audio").iterdir())[:20]]
