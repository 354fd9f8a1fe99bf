"""The user's own function or class, from a file, an installed package or the running program."""

import asyncio
import inspect
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError, InputError, ItemError, StoppedError
from earmark.models.user_code import (
    describe_exception,
    import_file,
    make_by,
    source_digest,
    use_neighbours_of,
)
from earmark.spec import Spec
from earmark.types import Accepts, Model, Reply, Request


class _UserModel:
    def __init__(self, target: Any, identity: Mapping[str, Any], file: Path | None) -> None:
        self._target, self._file = target, file
        self.accepts: Accepts = getattr(target, "accepts", Accepts())
        if not isinstance(self.accepts, Accepts):
            raise InputError(f"{name_of(target)}.accepts must be an earmark.Accepts.")
        fingerprint = getattr(target, "fingerprint", None)
        self.identity = {**identity, "fingerprint": None if fingerprint is None else str(fingerprint)}
        self._loaded = False

    def mend(self, missing: str) -> str:
        declaration = "frames=8" if missing == "video" else "audio=True"
        return f"If it does take {missing}, give it the attribute accepts = earmark.Accepts({declaration})."

    def _load_once(self) -> None:
        if self._file is not None and not self._loaded:
            use_neighbours_of(self._file)  # it may import them only now
        if not self._loaded and callable(getattr(self._target, "load", None)):
            with stop_on_error(f"{name_of(self._target)} did not load"):
                self._target.load()
        self._loaded = True


class _AsyncModel(_UserModel):
    async def send(self, request: Request) -> Reply:
        self._load_once()
        with fail_on_error():
            return _as_reply(await self._target(request))

    async def close(self) -> None:
        pass


class _BlockingModel(_UserModel):
    """Runs in the caller's thread or, where the user asks for concurrency, in several."""

    def load(self) -> Mapping[str, Any]:
        self._load_once()
        return {}

    def generate(self, requests: Sequence[Request]) -> Sequence[Reply]:
        with fail_on_error():
            if hasattr(self._target, "batch"):
                return [_as_reply(reply) for reply in self._target.batch(list(requests))]
            return [_as_reply(self._target(request)) for request in requests]

    def unload(self) -> None:
        if self._loaded and callable(getattr(self._target, "unload", None)):
            with stop_on_error(f"{name_of(self._target)} did not unload"):
                self._target.unload()
            self._loaded = False

    async def send(self, request: Request) -> Reply:
        self._load_once()
        return (await asyncio.to_thread(self.generate, [request]))[0]

    async def close(self) -> None:
        self.unload()


def build(spec: Spec) -> Model:
    file, _, name = spec.target.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f"{spec}: write it as python:FILE.py:NAME, where NAME is a function or a class.")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"{spec}: there is no file {path}.")
    with stop_on_error(f"{file} could not be imported"):
        module = import_file(path)
    if not hasattr(module, name):
        defined = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        raise InputError(f"{file} defines no {name}. It defines: {', '.join(defined) or 'nothing'}.")
    target, options = getattr(module, name), spec.unread()
    if inspect.isclass(target):
        target = construct(spec, target, **options)
    elif options:
        raise InputError(f"{spec}: unknown option {', '.join(options)}. Only a class takes its own options.")
    return _adapt(target, {"source": source_digest(path), "name": name, "options": options}, path)


def build_registered(spec: Spec, entry: EntryPoint) -> Model:
    """An installed package's scheme: its entry point is called with the name and the options."""
    with stop_on_error(f"The entry point {entry.value} could not be imported"):
        factory = entry.load()
    options, file = spec.unread(), inspect.getsourcefile(inspect.getmodule(factory) or factory)
    identity = {
        "entry_point": entry.value,
        "version": entry.dist.version if entry.dist else None,
        "source": source_digest(Path(file)) if file else None,
        "name": spec.target,
        "options": options,
    }
    return _adapt(construct(spec, factory, spec.target, **options), identity)


def adapt_live(target: Any) -> tuple[str, Model]:
    """A name and an adapter for an object of the running program.

    Nothing tells what weights such an object holds, so its replies are reused only if it has a `fingerprint`.
    """
    if inspect.isclass(target):
        raise InputError(f"Pass an instance of {target.__name__}, not the class.")
    once = None if getattr(target, "fingerprint", None) is not None else uuid.uuid4().hex
    return name_of(target), _adapt(target, {"live": name_of(target), "once": once})


def _adapt(target: Any, identity: Mapping[str, Any], file: Path | None = None) -> Model:
    if not callable(target) and not hasattr(target, "batch"):
        raise InputError(
            f"{name_of(target)} is not a model. It must take a request and return the reply's text."
        )
    waits = inspect.iscoroutinefunction(target) or inspect.iscoroutinefunction(type(target).__call__)
    return (_AsyncModel if waits else _BlockingModel)(target, identity, file)


def construct(spec: Spec, factory: Callable[..., Any], /, *arguments: str, **options: str) -> Any:
    try:
        inspect.signature(factory).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"{spec}: its options do not fit {factory.__name__}: {error}.") from None
    with stop_on_error(f"{spec} did not load"):
        return make_by(partial(factory, *arguments, **options))


def name_of(target: Any) -> str:
    name = getattr(target, "name", None)
    return name if isinstance(name, str) else getattr(target, "__name__", type(target).__name__)


def _as_reply(returned: object) -> Reply:
    if isinstance(returned, Reply):
        if not returned.is_valid:
            raise StoppedError(
                "A Reply needs text, a finish of stop, length or refused, and numbers in usage."
            )
        return returned
    if returned is None or isinstance(returned, str):
        return Reply(returned or "")
    raise StoppedError(
        f"The model returned the type {type(returned).__name__}. Return text, or an earmark.Reply."
    )


@contextmanager
def stop_on_error(context: str) -> Iterator[None]:
    try:
        yield
    except EarmarkError:
        raise
    except (Exception, SystemExit) as error:
        raise StoppedError(f"{context}: {describe_exception(error)}") from error


@contextmanager
def fail_on_error() -> Iterator[None]:
    try:
        yield
    except EarmarkError:
        raise
    except (SystemExit, ImportError) as error:  # no later item would fare better
        raise StoppedError(f"The model stopped: {describe_exception(error)}") from error
    except Exception as error:
        raise ItemError(describe_exception(error)) from error
