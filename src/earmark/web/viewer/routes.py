"""What the page asks of the server. `page/source.js` is the other end."""

import asyncio
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from earmark.web.server import Server, ranged_response
from earmark.web.viewer.confusions import find_confusions
from earmark.web.viewer.item import describe_item
from earmark.web.viewer.items import Board
from earmark.web.viewer.overview import PAGE, ViewedRuns, page_json
from earmark.web.viewer.playback import Rendering

_BOARD = r"/boards/{board:\d{1,9}}"


def viewer_server(viewed: ViewedRuns, port: int = 0) -> Server:
    def board_of(request: web.Request) -> Board:
        return viewed.boards[_position(request, "board", len(viewed.boards))]

    def search(request: web.Request) -> list[int]:
        wanted = request.query.get("text", "").lower()
        return [number for number, text in enumerate(board_of(request).searchable) if wanted in text]

    def outcomes(request: web.Request) -> object:
        board = board_of(request)
        return board.outcomes(board.measures[_position(request, "measure", len(board.measures))])

    def item(request: web.Request) -> object:
        board = board_of(request)
        return describe_item(board, _position(request, "row", len(board.rows)), viewed.library)

    def rendering(request: web.Request) -> Rendering:
        if request.match_info["key"] not in viewed.library.by_id:
            raise web.HTTPNotFound
        return viewed.library.render(request.match_info["key"])

    def about_media(request: web.Request) -> object:
        made = rendering(request)
        return {"url": f"media/{request.match_info['key']}", "rate_hz": made.rate_hz, "problem": made.problem}

    async def media(request: web.Request) -> web.Response:
        made = await asyncio.to_thread(rendering, request)
        if made.problem:
            raise web.HTTPNotFound
        return ranged_response(request, made.data, made.content_type)

    routes = [
        web.get("/overview", _json(lambda _: viewed.overview)),
        web.get(f"{_BOARD}/items", _json(lambda request: board_of(request).index())),
        web.get(_BOARD + r"/items/{row:\d{1,9}}", _json(item)),
        web.get(_BOARD + r"/outcomes/{measure:\d{1,9}}", _json(outcomes)),
        web.get(f"{_BOARD}/confusions", _json(lambda request: find_confusions(board_of(request)))),
        web.get(f"{_BOARD}/search", _json(search)),
        web.get("/media/{key}/about", _json(about_media)),
        web.get("/media/{key}", media),
    ]
    return Server(PAGE, routes, port=port)


def _position(request: web.Request, name: str, count: int) -> int:
    if (position := int(request.match_info[name])) >= count:
        raise web.HTTPNotFound
    return position


def _json(answer: Callable[[web.Request], object]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        body = page_json(await asyncio.to_thread(answer, request))
        return web.Response(body=body, content_type="application/json")

    return handle
