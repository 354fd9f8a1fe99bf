import json
from types import SimpleNamespace
from urllib.error import HTTPError

import pytest

from earmark.errors import InputError
from tests.support.cli import start_earmark
from tests.support.listening import Script

POSITIONS = range(5)


@pytest.fixture
def server(test):
    with test.server() as running:
        yield running


def log(test):
    return [json.loads(line) for line in (test.folder / "ratings.jsonl").read_text().splitlines()]


def order(script, phase="trials"):
    return tuple(script.sound(trial, at, phase).body for trial in range(2) for at in POSITIONS)


def test_nothing_that_is_sent_tells_the_sounds_apart_but_their_samples(server):
    script = Script(server)
    assert script.progress()["trials"] == [{"scores": [None] * 5, "finished": False}] * 2
    assert set(script.progress()) == {"test", "listener", "trials"}
    responses = [script.sound(0, position) for position in ("reference", *POSITIONS)]
    headers = {tuple(pair for pair in response.getheaders() if pair[0] != "Date") for response in responses}
    assert len(headers) == 1
    assert len({(response.body[:44], len(response.body)) for response in responses}) == 1
    assert len({response.body for response in responses}) == 6


def test_each_listener_has_an_order_of_their_own_which_training_does_not_give_away(server):
    scripts = [Script(server, f"script {number}") for number in range(4)]
    orders = [order(script) for script in scripts]
    assert len({frozenset(sounds) for sounds in orders}) == 1
    assert len(set(orders)) > 1
    assert [order(script, "training") for script in scripts] != orders


def test_a_rating_is_stored_at_once_for_the_sound_that_was_played_at_its_position(test, server):
    script, design = Script(server), json.loads((test.folder / "test.json").read_text())
    files = {trial["item"]: trial["stimuli"] for trial in design["trials"]}
    for position in POSITIONS:
        script.rate(1, position, 10 * position)
        entry = log(test)[-1]
        rated = test.folder / "stimuli" / f"{files[entry['item']][entry['condition']]}.wav"
        assert (entry["score"], rated.read_bytes()) == (10 * position, script.sound(1, position).body)


def test_after_a_kill_in_mid_line_a_listener_finds_the_same_order_and_ratings(test):
    with test.server() as server:
        Script(server, "Script One").rate(0, 2, 35)
        before = order(Script(server, "Script One"))
    with (test.folder / "ratings.jsonl").open("a") as file:
        file.write('{"event":"rated","listener":"scr')
    with test.server() as server:
        Script(server, " script  one").rate(0, 3, 60)
    with test.server() as server:
        script = Script(server, "SCRIPT ONE")
        assert script.progress()["trials"][0]["scores"] == [None, None, 35, 60, None]
        assert order(script) == before
    assert "skipped unreadable lines 2." in test.to_json()["notes"][-1]


def test_an_item_is_finished_only_when_all_is_rated_with_one_100_and_then_it_is_closed(test, server):
    script = Script(server)
    for scores in ([100], [99] * 5):
        for position, score in enumerate(scores):
            script.rate(0, position, score)
        with pytest.raises(HTTPError, match="400"):
            script.finish(0)
    script.rate(0, 4, 100)
    script.finish(0)
    script.finish(0)  # as a page does that missed the answer
    with pytest.raises(HTTPError, match="400"):
        script.rate(0, 0, 1)
    assert [entry["event"] for entry in log(test)[-2:]] == ["rated", "finished"]


def test_bad_requests_store_nothing(test, server):
    script = Script(server)
    for score in (-1, 101, 50.5, "50", True, None, [50]):
        with pytest.raises(HTTPError, match="400"):
            script.rate(0, 0, score)
    for trial, position in ((2, 0), (-1, 0), (0, 5), (0, "reference")):
        with pytest.raises(HTTPError, match="404"):
            script.rate(trial, position, 50)
    for name in (" ", "x" * 41, "\x1b[2J"):
        with pytest.raises(HTTPError, match="400"):
            Script(server, name)
    assert not (test.folder / "ratings.jsonl").exists()


def test_a_rating_that_cannot_be_written_is_not_acknowledged(test, server):
    (test.folder / "ratings.jsonl").mkdir()
    with pytest.raises(HTTPError, match="507"):
        Script(server).rate(0, 0, 50)
    assert Script(server).progress()["trials"][0]["scores"][0] is None


def test_a_missing_stimulus_is_found_before_anyone_listens(test):
    next(test.folder.glob("stimuli/*")).unlink()
    with pytest.raises(InputError, match="is missing"):
        test.server()


def test_a_test_opened_to_others_works_behind_its_secret_link_only(test, monkeypatch):
    monkeypatch.setattr("earmark.web.server._LOOPBACK", ())  # treated as open, though bound to loopback
    with test.server() as server:
        Script(server).rate(0, 0, 50)
        with pytest.raises(HTTPError, match="403"):
            Script(SimpleNamespace(url=f"http://127.0.0.1:{server.port}/"))


def test_the_command_serves_on_loopback_and_its_ratings_outlive_it(test):
    with start_earmark("listen", test.folder, "--port", 0, "--no-browser") as process:
        try:
            url = process.stdout.readline().split()[-1]
            Script(SimpleNamespace(url=url)).rate(0, 0, 50)
        finally:
            process.terminate()
    assert url.startswith("http://127.0.0.1:")
    assert len(log(test)) == 1
