"""What the page asks of the server. It speaks of positions only, and never learns what stands at one."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from earmark.digest import digest
from earmark.web.listening.design import Design, Trial, stimulus_path
from earmark.web.listening.ratings import Ratings, RefusedError

PAGE = Path(__file__).with_name("page")

_LONGEST_NAME = 40
_T = TypeVar("_T")


class Booth:
    """Every request names its listener. All but the first also name the test, which a restart may change."""

    def __init__(self, folder: Path, design: Design) -> None:
        self._folder, self._design, self._ratings = folder, design, Ratings(folder, design)

    def routes(self) -> list[web.RouteDef]:
        test = f"/{self._design.id}"
        return [
            web.get("/progress", self._progress),
            web.get(test + "/{phase:training|trials}/{trial}/{position}.wav", self._sound),
            web.post(test + "/trials/{trial}/finish", _saving(self._finish)),
            web.post(test + "/trials/{trial}/{position}", _saving(self._rate)),
        ]

    async def _progress(self, request: web.Request) -> web.Response:
        listener, trials = _listener(request), []
        for trial in self._trials(listener, "trials"):
            sheet = self._ratings.sheet(listener, trial.item)
            scores = [sheet.scores.get(condition) for condition in self._order(trial, listener, "trials")]
            trials.append({"scores": scores, "finished": sheet.finished})
        return web.json_response({"test": self._design.id, "listener": listener, "trials": trials})

    async def _sound(self, request: web.Request) -> web.Response:
        trial = self._trial(request)
        labelled = request.match_info["position"] == "reference"
        stimulus = trial.reference if labelled else trial.stimuli[self._condition(request)]
        # Not a FileResponse, whose ETag and date would tell the order in which the files were made.
        return web.Response(body=stimulus_path(self._folder, stimulus).read_bytes(), content_type="audio/wav")

    async def _rate(self, request: web.Request) -> web.Response:
        try:
            score = (await request.json())["score"]
        except (ValueError, TypeError, KeyError):
            raise RefusedError('Send a rating as {"score": N}.') from None
        self._ratings.rate(_listener(request), self._trial(request).item, self._condition(request), score)
        return web.json_response({})

    async def _finish(self, request: web.Request) -> web.Response:
        self._ratings.finish(_listener(request), self._trial(request).item)
        return web.json_response({})

    def _trial(self, request: web.Request) -> Trial:
        return _at(self._trials(_listener(request), _phase(request)), request.match_info["trial"])

    def _condition(self, request: web.Request) -> str:
        order = self._order(self._trial(request), _listener(request), _phase(request))
        return _at(order, request.match_info["position"])

    def _trials(self, listener: str, phase: str) -> list[Trial]:
        seed = self._design.seed
        return sorted(self._design.trials, key=lambda trial: digest(seed, listener, phase, trial.item))

    def _order(self, trial: Trial, listener: str, phase: str) -> list[str]:
        """Keyed by each sound's hash, so the seed and a name are not enough to work it out."""
        seed = self._design.seed
        return sorted(trial.stimuli, key=lambda held: digest(seed, listener, phase, trial.stimuli[held]))


def _saving(handler: Handler) -> Handler:
    async def save(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except RefusedError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except OSError as error:
            raise web.HTTPInsufficientStorage(text=f"The server cannot write: {error.strerror}.") from None

    return save


def _listener(request: web.Request) -> str:
    """Case and spacing do not count, so that a listener who comes back is recognised."""
    name = " ".join(unicodedata.normalize("NFKC", request.query.get("listener", "")).casefold().split())
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise web.HTTPBadRequest(text=f"Give a name or code of 1 to {_LONGEST_NAME} characters.")
    return name


def _phase(request: web.Request) -> str:
    return request.match_info.get("phase", "trials")


def _at(values: Sequence[_T], position: str) -> _T:
    by_position = {str(index): value for index, value in enumerate(values)}
    if position not in by_position:
        raise web.HTTPNotFound
    return by_position[position]
