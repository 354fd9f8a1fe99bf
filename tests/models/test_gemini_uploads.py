import asyncio
import threading

import pytest

from earmark.errors import ItemError, StoppedError, TransientError
from earmark.models.gemini import build, service
from earmark.spec import parse_spec
from earmark.types import Request
from tests.support.gemini_server import GeminiServer, error
from tests.support.loopback import Reset, Stall
from tests.support.served import ask, noise

CLIP = noise(duration_s=1)


@pytest.fixture
def small_inline_limit(monkeypatch):
    monkeypatch.setattr(service, "LARGEST_INLINE_BYTES", len(CLIP.data))


def model(server, options=""):
    return build(parse_spec(f"gemini:m@{server.url}{options}"))


def failing(at, failure):
    return lambda step: failure if step == at else None


def test_clips_that_pass_20_mb_only_together_and_as_base64_have_the_largest_uploaded():
    smaller, larger = noise(duration_s=200), noise(duration_s=280)  # 6.4 and 9.0 MB
    with GeminiServer() as server:
        ask(model(server), smaller, larger, "Which?")
    (call,) = server.requests
    assert call.audio == [smaller.data, larger.data]
    assert [next(iter(part)) for part in call.parts] == ["inlineData", "fileData", "text"]
    assert not server.files


@pytest.mark.usefixtures("small_inline_limit")
class TestAnUpload:
    def test_is_used_once_it_is_active_and_then_deleted(self):
        with GeminiServer(file_states=("PROCESSING", "PROCESSING", "ACTIVE")) as server:
            assert ask(model(server), CLIP).text == "A"
        assert server.file_steps == ["start", "upload", "get", "get", "delete"]
        assert not server.files

    @pytest.mark.parametrize(
        ("script", "failure", "message"),
        [
            ({"handler": lambda call: error(500, "INTERNAL")}, TransientError, "500"),
            ({"handler": lambda call: error(404, "NOT_FOUND")}, StoppedError, "404"),
            ({"file_states": ("PROCESSING", "FAILED")}, ItemError, "corrupt"),
            ({"on_file": failing("start", error(429, "RESOURCE_EXHAUSTED"))}, TransientError, "429"),
            ({"on_file": failing("upload", Reset())}, TransientError, "broke"),
            (
                {"file_states": ("PROCESSING",), "on_file": failing("get", error(403, "PERMISSION_DENIED"))},
                TransientError,
                "lost",
            ),
        ],
    )
    def test_is_deleted_after_a_failure(self, script, failure, message):
        with GeminiServer(**script) as server, pytest.raises(failure, match=message) as caught:
            ask(model(server), CLIP, CLIP)
        assert type(caught.value) is failure
        assert not server.files

    def test_that_is_never_ready_is_given_up(self):
        with GeminiServer(file_states=("PROCESSING",)) as server:
            with pytest.raises(TransientError, match="timeout_s"):
                ask(model(server, ",timeout_s=0.3"), CLIP)
            assert not server.requests

    @pytest.mark.parametrize("stalled_step", ["upload", "get", "generate"])
    def test_is_deleted_however_often_its_request_is_cancelled(self, stalled_step):
        stalled = threading.Event()

        def stall(step):
            if step == stalled_step:
                stalled.set()
                return Stall()
            return None

        async def send_and_cancel(gemini):
            sending = asyncio.create_task(gemini.send(Request((CLIP,))))
            assert await asyncio.to_thread(stalled.wait, 30)
            while sending.cancel():
                await asyncio.sleep(0)
            await gemini.close()
            assert sending.cancelled()

        with GeminiServer(lambda call: stall("generate"), ("PROCESSING", "ACTIVE"), stall) as server:
            asyncio.run(send_and_cancel(model(server)))
        assert not server.files

    def test_that_cannot_be_deleted_costs_a_warning_and_not_the_reply(self, caplog):
        with GeminiServer(on_file=failing("delete", error(500, "INTERNAL"))) as server:
            assert ask(model(server), CLIP).text == "A"
        (left_behind,) = server.files
        assert left_behind in caplog.text

    def test_stays_on_the_host_that_the_user_named(self):
        with GeminiServer() as server, GeminiServer() as elsewhere:
            server.upload_origin = elsewhere.origin
            ask(model(server), CLIP)
        assert elsewhere.most_in_flight == 0
