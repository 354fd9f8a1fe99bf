import json
import re

from tests.support.cli import earmark_cli
from tests.support.openai_server import Http, OpenAIServer
from tests.support.served import noise
from tests.support.tables import read_rows


class Studio(OpenAIServer):
    spoken = 0

    def answer(self, method, path, headers, body):
        if path != "/v1/audio/speech":
            return super().answer(method, path, headers, body)
        self.spoken += 1
        return Http(body=noise().data)


def write_or_validate(call):
    if call.model == "validator":
        picked = re.search(r"Not (\w+)|Maybe (\w+)", call.text)[2]
        return picked if "hasty" not in call.text else "I have no idea."
    name, picked, distractor = re.search(r'as (\w+);.*?is "(\w+)".*?"(\w+)"', call.text).groups()
    mood = "hasty" if call.text.endswith(".0)") else "sure"
    return f"1: Maybe {picked}, {name}, or {distractor}?\n2: The first, I am {mood}."


def test_rejected_drafts_are_counted_and_rewritten_and_a_rerun_sends_nothing(here):
    with Studio(write_or_validate) as server:
        models = [f"--{job}=openai:{job}@{server.url}" for job in ("writer", "validator", "speech")]
        command = ("synth", "conversations", "--to", "set", "--count", 3, *models)
        assert earmark_cli(*command).status == 0
        spoken = server.spoken
        assert earmark_cli(*command).status == 0
    assert (len(server.requests), server.spoken) == (3 * 2 * 2, spoken)
    provenance = json.loads((here / "set/provenance.json").read_text())
    assert provenance["rejections"]["validator_disagreed"] == 3
    ran = earmark_cli("run", "set/items.jsonl", "--model", "baseline:first", "--json")
    assert ran.result["counts"]["scored"] == 3


def test_roles_share_an_option_order_and_another_set_is_not_overwritten(here):
    with Studio() as server:
        command = ("synth", "roles", "--to", "set", "--count", 1, "--speech", f"openai:tts@{server.url}")
        assert earmark_cli(*command).status == 0
        assert earmark_cli(*command, "--seed", 1).status == 2
    first, second = read_rows(here / "set/items.jsonl")
    assert first["choices"] == second["choices"]
    assert first["voice"] != second["voice"]
