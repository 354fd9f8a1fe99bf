"""What `--ray` may name."""

import os
from urllib.parse import urlsplit

from earmark.errors import InputError

LOCAL, AUTO = "local", "auto"
_REACH_TIMEOUT_S = 10.0
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])  # and no settings
_HTTP2_SETTINGS = b"\x04"


def check_address(address: str) -> None:
    if address not in (LOCAL, AUTO):
        host_and_port(address)


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f'--ray must be local, auto or the HOST:PORT of a head node, not "{address}".')


def reach_head(host: str, port: int) -> None:
    """Raise OSError unless something there speaks HTTP/2, as a head node does. Ray would try for minutes."""
    import socket

    with socket.create_connection((host, port), _REACH_TIMEOUT_S) as link, link.makefile("rb") as answer:
        if os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true"):
            return
        link.sendall(_HTTP2_GREETING)
        if answer.read(4)[3:] != _HTTP2_SETTINGS:  # the first frame's type follows three bytes of length
            raise OSError("what answers is no head node, whose port is usually 6379, not the dashboard's")
