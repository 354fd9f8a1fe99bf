"""The mock chat service, in a process of its own."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection

from benchmarks.bench import program


@dataclass(frozen=True)
class Service:
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def take_counts(self) -> dict[str, int]:
        """The `requests` and `bytes` that it has accepted since the last call."""
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/")
            return {"requests": 0, "bytes": 0} | json.load(connection.getresponse())


@contextmanager
def serving(latency_s: float) -> Iterator[Service]:
    with subprocess.Popen([*program("server"), str(latency_s)], stdout=subprocess.PIPE) as process:
        try:
            yield Service(int(process.stdout.readline()))
        finally:
            process.terminate()
