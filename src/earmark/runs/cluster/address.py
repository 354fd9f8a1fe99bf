"""What `--ray` may name."""

from urllib.parse import urlsplit

from earmark.errors import InputError

LOCAL, AUTO = "local", "auto"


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
