"""The page, its scripts and its data as one HTML file that opens from disk."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from earmark.atomic import writing_output
from earmark.errors import InputError
from earmark.store.inputs import refuse_to_overwrite
from earmark.store.schema import to_json
from earmark.web.server import STATIC
from earmark.web.viewer.confusions import find_confusions
from earmark.web.viewer.item import describe_item
from earmark.web.viewer.overview import PAGE, ViewedRuns, page_json

_LINKED_FILES = re.compile(r"<!-- files -->(.*)<!-- /files -->", re.DOTALL)
_STYLESHEET = re.compile(r'href="(\w+)/([\w-]+\.css)"')


def write_single_file(viewed: ViewedRuns, path: Path, *, with_audio: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html: name a file that ends in .html, not {path}.")
    refuse_to_overwrite(
        path, (entry.run.stored for board in viewed.boards for entry in board.comparison.given)
    )
    before, links, after = _LINKED_FILES.split((PAGE / "index.html").read_text("utf-8"))
    with writing_output(path, "Choose another --html.") as file:
        file.write((before + _styles_and_scripts(links)).encode())
        file.writelines(_data_block(*block).encode() for block in _data(viewed, with_audio))
        file.write(after.encode())


def _styles_and_scripts(links: str) -> str:
    folders = {"static": STATIC, "page": PAGE}
    styles = "".join((folders[at] / name).read_text("utf-8") for at, name in _STYLESHEET.findall(links))
    # A module in a data: URL has no folder, so its neighbours are found through an import map.
    modules = {
        f"page/{path.name}": _data_url(
            path.read_bytes().replace(b'from "./', b'from "page/'), "text/javascript"
        )
        for path in sorted(PAGE.glob("*.js"))
    }
    import_map = to_json({"imports": modules}).decode()
    start = 'import "page/app.js";'
    policy = (
        f"default-src 'none'; script-src data: {_hash(import_map)} {_hash(start)}; "
        f"style-src {_hash(styles)}; img-src data:; media-src data:; connect-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    return (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{styles}</style>\n'
        f'<script type="importmap">{import_map}</script>\n<script type="module">{start}</script>\n'
    )


def _data(viewed: ViewedRuns, with_audio: bool) -> Iterator[tuple[str, object]]:
    """Each block is named after the server's address for it, and is parsed only when the page needs it."""
    library = viewed.library
    yield "overview", viewed.overview
    for number, board in enumerate(viewed.boards):
        yield f"boards/{number}/items", board.index()
        for at, measure in enumerate(board.measures):
            yield f"boards/{number}/outcomes/{at}", board.outcomes(measure)
        yield f"boards/{number}/confusions", find_confusions(board)
        yield f"boards/{number}/searchable", board.searchable
        yield (
            f"boards/{number}/details",
            [describe_item(board, row, library) for row in range(len(board.rows))],
        )
    for key in library.by_id if with_audio else ():
        made = library.render(key)
        about = {"url": _data_url(made.data, made.content_type), "rate_hz": made.rate_hz}
        yield f"media/{key}/about", {"problem": made.problem} if made.problem else about


def _data_block(name: str, value: object) -> str:
    text = page_json(value).decode().replace("<", "\\u003c")  # or a reply could close the element
    return f'<script type="application/json" id="{name}">{text}</script>\n'


def _data_url(data: bytes, content_type: str) -> str:
    return f"data:{content_type};base64,{b64encode(data).decode()}"


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
