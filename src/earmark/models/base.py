"""What every back end gives the runner: what it takes, who it is, and how it is run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from earmark.provenance import Files
from earmark.types import Accepts, Outcome, Reply, Request


@dataclass(frozen=True, slots=True, kw_only=True)
class Execution:
    """How the runner feeds a model."""

    mode: Literal["batches", "threads", "async"] = "batches"
    """`batches` calls a local model's `generate` in the command's own thread. So does `threads`, unless the
    concurrency is above 1: each request then has a thread of its own. `async` is for a served model."""
    concurrency: int | None = None
    """The default, where the user set none."""
    stays_here: bool = False
    """Whether it needs this machine's files or is only waited for, and so never goes to a cluster."""
    one_core: bool = False
    """Whether it has no use for a GPU or a second thread, so that a cluster runs a copy for each CPU."""


class Adapter:
    """Building one is cheap: no weights load and no request is made."""

    accepts: Accepts
    identity: Mapping[str, Any]
    """As JSON values, all that decides the replies (revision, weights, source, URL), and no secret."""
    execution: Execution
    speaks: Literal["never", "on request", "only recites", "perhaps", "always"] = "never"
    """Whether its replies have `audio`. A chat model's do `on request`, where `Request.reply` asks for it. A
    synthesiser `only recites` the text in `Request.say`. The last two are for users' code."""
    files: Files | None = None
    """What it reads from disk; None if its identity covers that."""

    def hint(self, missing: Literal["audio", "video"]) -> str | None:
        """The option that would let the model take such input, as a sentence, if there is one."""
        return None


class LocalModel(Adapter, ABC):
    """A model that computes in this process, or in a cluster's workers."""

    execution = Execution()
    has_precision = False
    """Whether `load` chooses a `dtype` to suit the device. One run's replies must all share it."""
    gains_by_sorting = True
    """Whether batches of like length repay holding many decoded clips to sort. `load` may change it."""

    def load(self) -> Mapping[str, Any]:
        """Get ready, and return what was chosen (device, dtype). Called only if there is work to do."""
        return {}

    @abstractmethod
    def generate(self, requests: Sequence[Request]) -> Sequence[Reply | Outcome]: ...

    def unload(self) -> None:
        """Free what `load` took."""

    def keep_precision(self, dtype: str) -> None:
        """Compute as an earlier command did, whatever suits this machine's device."""

    def for_workers(self) -> "LocalModel":
        """What is sent to a cluster's workers, to be loaded there."""
        return self


class ServedModel(Adapter, ABC):
    """A model that is waited for, many requests at a time."""

    execution = Execution(mode="async", stays_here=True)

    @abstractmethod
    async def send(self, request: Request) -> Reply | Outcome:
        """Make one attempt. Retries and pacing belong to the runner."""

    async def close(self) -> None:
        """Release connections. The next `send`, perhaps on another event loop, opens new ones."""

    async def listed_model(self) -> str | None:
        """What the server says that it holds under the model's name, if it says."""
        return None


Model = LocalModel | ServedModel
