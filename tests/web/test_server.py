import http.client
from urllib.parse import urlsplit

import pytest
from aiohttp import web

from earmark.errors import InputError
from earmark.web import server as serving
from earmark.web.server import Server, ranged_response


async def digits(request):
    return ranged_response(request, b"0123456789", "audio/wav")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "page").mkdir()
    (tmp_path / "page" / "index.html").write_text("<p>hello")
    (tmp_path / "page" / "app.js").write_text("export {};")
    (tmp_path / "outside.js").write_text("private")
    return tmp_path / "page"


@pytest.fixture
def server(folder):
    with Server(folder, [web.get("/digits", digits)]) as running:
        yield running


def get(server, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def test_the_page_is_served_on_loopback_under_a_strict_policy(server):
    page = get(server, "/")
    assert server.url == f"http://127.0.0.1:{server.port}/"
    assert page.body == b"<p>hello"
    assert "default-src 'none'; script-src 'self';" in page.headers["Content-Security-Policy"]
    assert get(server, "/page/app.js").headers["Content-Type"].startswith("text/javascript")
    assert get(server, "/nothing").headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize("path", ["/page/../outside.js", "/page/%2e%2e/outside.js", "/static/../server.py"])
def test_files_outside_the_page_are_not_served(server, path):
    assert get(server, path).status == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(server, headers, status):
    assert get(server, "/digits", **headers).status == status


@pytest.mark.parametrize(
    ("asked", "body", "described"),
    [("2-4", b"234", "2-4/10"), ("7-", b"789", "7-9/10"), ("-2", b"89", "8-9/10"), ("8-99", b"89", "8-9/10")],
)
def test_byte_ranges_are_served(server, asked, body, described):
    response = get(server, "/digits", Range=f"bytes={asked}")
    assert (response.status, response.body) == (206, body)
    assert response.headers["Content-Range"] == f"bytes {described}"


@pytest.mark.parametrize("asked", ["bytes=10-", "bytes=5-2", "words"])
def test_an_impossible_range_is_refused(server, asked):
    assert get(server, "/digits", Range=asked).status == 416


def test_a_server_open_to_other_hosts_needs_its_secret_link(folder, monkeypatch):
    listen = serving._listen
    monkeypatch.setattr(serving, "_listen", lambda host, port: listen("127.0.0.1", port))
    with Server(folder, [web.get("/digits", digits)], host="0.0.0.0") as server:
        secret = urlsplit(server.url).path
        assert len(secret) > 20
        assert get(server, f"{secret}digits", Host="lab-machine").status == 200
        assert get(server, f"{secret}digits", Origin="http://other.example").status == 403
        assert {get(server, path).status for path in ("/", "/digits", "/static/base.css")} == {403}


def test_a_taken_port_is_explained(server, folder):
    with pytest.raises(InputError, match="Choose another --port"):
        Server(folder, [], port=server.port)
