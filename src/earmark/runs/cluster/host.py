"""What runs in each of Ray's workers."""

import pickle
import shutil
import socket
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError, StoppedError
from earmark.models.user_errors import describe_exception
from earmark.runs.batched import Attempt, attempt
from earmark.runs.cluster.parcel import Parcel


class Host:
    """Errors are returned, not raised, so that whatever Ray raises means that the worker is lost."""

    def ping(self) -> None:
        """Answering at all shows that the worker is alive, and has been given its CPUs and GPUs."""

    def load(self, parcel: Parcel, label: str) -> Mapping[str, Any] | EarmarkError:
        self._scratch = Path(tempfile.gettempdir(), f"earmark-{uuid.uuid4().hex}")  # made only if needed
        try:
            self._model = parcel.unpack(self._scratch)
            return dict(self._model.load())
        except EarmarkError as error:
            return type(error)(f"{label}, on the worker at {socket.gethostname()}: {error}")
        except (Exception, SystemExit) as error:
            return StoppedError(
                f"{label} did not load on the worker at {socket.gethostname()}: {describe_exception(error)}"
            )

    def generate(self, requests: bytes) -> Attempt | EarmarkError:
        """The requests come pickled, as Ray's own way would make their samples read-only."""
        try:
            return attempt(self._model, pickle.loads(requests))
        except EarmarkError as error:
            return type(error)(str(error))

    def unload(self) -> None:
        self._model.unload()
        shutil.rmtree(self._scratch, ignore_errors=True)
