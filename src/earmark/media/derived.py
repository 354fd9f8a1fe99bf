"""Keep what is costly to encode, so that it is made once."""

from collections.abc import Callable

from earmark.atomic import replacing
from earmark.cache import cache_folder
from earmark.errors import StoppedError


def made_once(name: str, make: Callable[[], bytes]) -> bytes:
    """The cached file of this name. Threads and processes that ask at once wait for the one that makes it."""
    from filelock import FileLock

    try:
        path = cache_folder("video") / name
        with FileLock(path.with_suffix(".lock")):
            if path.exists():
                return path.read_bytes()
            data = make()
            with replacing(path, locked=True) as draft:
                draft.write_bytes(data)
            return data
    except OSError as error:
        raise StoppedError(
            f"cannot keep converted video in the cache ({error}); "
            "free some space, or set EARMARK_CACHE to another folder"
        ) from error
