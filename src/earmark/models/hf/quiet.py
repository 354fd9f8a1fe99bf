"""Keeps the libraries' chatter out of the progress display, and off standard output."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from logging import CRITICAL
from typing import Any

from transformers.utils import logging


@contextmanager
def quiet() -> Iterator[None]:
    """The hub's download bars stay: a first run can spend minutes there."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity(CRITICAL)
    hook = logging.set_tqdm_hook(_hidden_bar)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
            yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)


def _hidden_bar(make_bar: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return make_bar(*args, **{**options, "disable": True})
