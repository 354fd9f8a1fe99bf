"""Starting Ray on this machine without its talking to any other.

Left alone, Ray asks cloud metadata services where it runs, even with usage statistics off, and listens on an
outward-facing address in place of 127.0.0.1. The switches against that are not public, so tests watch them.
"""

import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"
_MANY_HOSTS = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # despite its name, it is read on every system
_HOMES = ("HOME", "USERPROFILE")
_OBJECT_STORE_BYTES = 1 << 30  # only batches in flight pass through it
# Sockets go in Ray's folder, and their paths may not be much longer than 100 bytes.
_SHORT_TEMP = "/tmp" if os.name == "posix" else None


@contextmanager
def local_cluster(**options: Any) -> Iterator[str]:
    """Start a cluster, connect to it and give its address. `options` go to `ray.init`."""
    import ray
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined, unused-ignore]

    with ExitStack() as stack:
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="earmark-", dir=_SHORT_TEMP, ignore_cleanup_errors=True)
        )
        stack.enter_context(staying_on_loopback())
        # Ray remembers a token for the life of the process, and this cluster has its own.
        forget_token = AuthenticationTokenLoader.instance().reset_cache
        forget_token()
        stack.callback(forget_token)
        stack.callback(ray.shutdown, wait_for_processes=True)
        token = Path(scratch, "token")  # left to make one, Ray would say so on standard output
        token.touch(mode=0o600)
        token.write_text(secrets.token_hex())
        # Ray takes this file for its launcher's, and then has no need to ask which cloud it is in.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        services = {
            "PYTHONUSERBASE": site.getuserbase(),
            **dict.fromkeys(_HOMES, scratch),
            "RAY_AUTH_TOKEN_PATH": str(token),
            "RAY_USAGE_STATS_ENABLED": "0",
            _MANY_HOSTS: "0",
        }
        # Only Ray's services get the scratch home: models look for their caches in the user's.
        workers = dict.fromkeys(_HOMES, str(Path.home()))
        with _environment(services):
            context: Any = ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                resources={"TPU": 0},  # a TPU that Ray found would be looked up in the metadata service
                runtime_env={"env_vars": workers},
                _node_ip_address=LOOPBACK,
                _temp_dir=scratch,
                **options,
            )
        yield context.address_info["gcs_address"]


@contextmanager
def staying_on_loopback() -> Iterator[None]:
    """Keep this process from looking for its outward-facing address."""
    from ray._private import ray_constants

    before, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
    try:
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = before


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    """Afterwards the environment is as it was, whatever Ray has added to it."""
    before = dict(os.environ)
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
