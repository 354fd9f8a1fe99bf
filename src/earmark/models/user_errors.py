"""What an exception in the user's code or a library costs, and how it is reported."""

import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from earmark.errors import EarmarkError, ItemError, StoppedError

_PACKAGE = Path(__file__).parents[1]


@contextmanager
def raising(fault: type[EarmarkError], context: str) -> Iterator[None]:
    try:
        yield
    except EarmarkError:
        raise
    except (Exception, SystemExit) as error:
        raise fault(f"{context}: {describe_exception(error)}") from error


def stop_on_error(context: str) -> AbstractContextManager[None]:
    return raising(StoppedError, context)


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


def describe_exception(error: BaseException) -> str:
    """One line: the error, and the first place outside Earmark that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
    theirs = [frame for frame in theirs if Path(frame.filename).name != "contextlib.py"]
    own_file = [frame for frame in theirs if frame.filename == theirs[0].filename]
    place = f" ({Path(own_file[-1].filename).name}, line {own_file[-1].lineno})" if own_file else ""
    return f"{type(error).__name__}: {error}{place}"
