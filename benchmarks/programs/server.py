"""A chat service on loopback that answers A, and counts what it is sent. It prints its port when ready.

It uses bare asyncio and parses no JSON, so that it takes little of the cores that it shares with a client.
"""

import asyncio
import json
import sys
from collections import Counter

_RIFF_IN_BASE64 = b"UklGR"
_COMPLETION = {
    "id": "chatcmpl-0",
    "object": "chat.completion",
    "created": 0,
    "model": "mock",
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "A"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 300, "completion_tokens": 1, "total_tokens": 301},
}


def _response(status: str, content: object) -> bytes:
    body = json.dumps(content).encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


_ANSWER = _response("200 OK", _COMPLETION)
_REFUSAL = _response("400 Bad Request", {"error": {"message": "The request holds no WAV file."}})


class Service(asyncio.BufferedProtocol):
    """One connection. A GET returns the counts since the last GET."""

    def __init__(self, counts: Counter[str], latency_s: float) -> None:
        self._counts, self._latency_s = counts, latency_s
        self._buffer, self._filled = bytearray(1 << 20), 0

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def get_buffer(self, sizehint: int) -> memoryview:
        return memoryview(self._buffer)[self._filled :]

    def buffer_updated(self, nbytes: int) -> None:
        self._filled += nbytes
        head_end = self._buffer.find(b"\r\n\r\n", 0, self._filled)
        if head_end < 0:
            return
        head = bytes(self._buffer[:head_end]).lower()
        length = int(head.partition(b"content-length:")[2].partition(b"\r")[0] or 0)
        if self._filled < head_end + 4 + length:
            return
        if head.startswith(b"get"):
            self._transport.write(_response("200 OK", self._counts))
            self._counts.clear()
        elif self._buffer.find(_RIFF_IN_BASE64, head_end, self._filled) < 0:
            self._transport.write(_REFUSAL)
        else:
            self._counts.update(requests=1, bytes=length)
            asyncio.get_running_loop().call_later(self._latency_s, self._transport.write, _ANSWER)
        self._filled = 0


async def serve(latency_s: float) -> None:
    counts: Counter[str] = Counter()
    server = await asyncio.get_running_loop().create_server(
        lambda: Service(counts, latency_s), "127.0.0.1", 0, backlog=1024
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
