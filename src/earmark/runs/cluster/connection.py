"""This process's connection to Ray: made by the first stage that needs it, kept until the command ends."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from earmark.errors import InputError, StoppedError
from earmark.runs.cluster.address import AUTO, LOCAL, host_and_port, reach_head

_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": "error"}

_opened: dict[str, ExitStack] = {}  # Ray allows a process one connection, so this holds at most one


def connect(address: str) -> None:
    """A connection that the calling program made itself is used as it is, and left open."""
    import ray

    if address in _opened:
        return
    if ray.is_initialized():
        if _opened or address == LOCAL:
            raise InputError(
                'This program is already connected to Ray. To use that cluster, give ray="auto".'
            )
        return
    with ExitStack() as stack:
        stack.enter_context(_keeping_sigterm_handler())
        stack.enter_context(_warning_on_stderr())
        try:
            _open(address, stack)
        except Exception as error:  # Ray raises every kind
            reason = " ".join(str(error).split()).rstrip(".")
            advice = "" if address == LOCAL else " Check the address, and that `ray status` finds it."
            raise StoppedError(f"--ray {address}: no cluster can be had: {reason}.{advice}") from error
        _opened[address] = stack.pop_all()


@contextmanager
def disconnecting() -> Iterator[None]:
    """On leaving, close what `connect` has opened, and with it any cluster that it started."""
    try:
        yield
    finally:
        while _opened:
            _opened.popitem()[1].close()


def _open(address: str, stack: ExitStack) -> None:
    import ray

    from earmark.runs.cluster.loopback import LOOPBACK, local_cluster, staying_on_loopback

    if address == LOCAL:
        stack.enter_context(local_cluster(**_QUIET))
        return
    if address != AUTO:
        host, port = host_and_port(address)
        if host in (LOOPBACK, "localhost", "::1"):
            stack.enter_context(staying_on_loopback())
        reach_head(host, port)
    stack.callback(ray.shutdown)
    ray.init(address, **_QUIET)


@contextmanager
def _warning_on_stderr() -> Iterator[None]:
    """Ray reports a worker's death on standard output, from a thread, even once its stage is over."""
    from ray._private import worker

    module: Any = worker
    rays_own = module.print_to_stdstream
    module.print_to_stdstream = lambda data, **options: rays_own({**data, "is_err": True}, **options)
    try:
        yield
    finally:
        module.print_to_stdstream = rays_own


@contextmanager
def _keeping_sigterm_handler() -> Iterator[None]:
    """Ray installs its own, and leaves it there."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
