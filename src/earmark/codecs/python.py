"""Finds the user's own codec: in a file, an installed package or the running program."""

import inspect
import uuid
from collections.abc import Mapping
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any, cast

from earmark.codecs.user_codec import UserCodec
from earmark.errors import InputError
from earmark.models.python import construct, name_of, stop_on_error
from earmark.models.system import without_secrets
from earmark.models.user_code import import_file, source_digest
from earmark.spec import Spec
from earmark.types import Codec, CodecTraits


def build(spec: Spec) -> Codec:
    file, _, name = spec.target.rpartition(":")
    path = Path(file).expanduser().resolve()
    if path.suffix != ".py" or not name.isidentifier():
        raise InputError(f"{spec}: write it as python:FILE.py:NAME, where NAME is a function or a class.")
    if not path.is_file():
        raise InputError(f"{spec}: there is no file {path}.")
    with stop_on_error(f"{file} could not be imported"):
        module = import_file(path)
    if not hasattr(module, name):
        raise InputError(f"{file} defines no {name}. Name a function or a class of that file.")
    target, options = getattr(module, name), {}
    if inspect.isclass(target):
        options = spec.unread()
        target = construct(spec, target, **options)
    return _adapt(target, {"source": source_digest(path), "name": name, "options": options})


def build_registered(spec: Spec, entry: EntryPoint) -> Codec:
    """An installed package's scheme: its entry point is called with the name, if any, and the options."""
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
    return _adapt(construct(spec, factory, *filter(None, [spec.target]), **options), identity)


def adapt_live(target: Any) -> tuple[str, Codec]:
    """A name and an adapter. Nothing tells what weights it holds, so reuse needs a `fingerprint`."""
    if inspect.isclass(target):
        raise InputError(f"Pass an instance of {target.__name__}, not the class.")
    once = None if hasattr(target, "fingerprint") else uuid.uuid4().hex
    return name_of(target), _adapt(target, {"live": name_of(target), "once": once})


def _adapt(target: Any, identity: Mapping[str, Any]) -> Codec:
    if isinstance(getattr(target, "traits", None), CodecTraits):
        return cast(Codec, target)
    return UserCodec(target, without_secrets(identity))
