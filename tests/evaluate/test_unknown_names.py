"""What is suggested for a name that is neither a benchmark nor a file."""

import pytest

from tests.support.cli import earmark_cli


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("birds", "birds.yaml"),
        ("acme/bird_calls", "hub:acme/bird_calls"),
        ("google/fleurs", "hub:google/fleurs"),
        ("hf:acme/calls-1.0", "hub:acme/calls-1.0"),
        ("airbench/chat", "air-bench/chat"),
        ("fleurs/en_us", "fleurs/en"),
    ],
)
def test_the_right_name_is_suggested(here, typed, meant):
    (here / "birds.yaml").write_text("name: birds\ndata: calls\n")
    assert f"Did you mean {meant}?" in earmark_cli("check", typed).stderr


@pytest.mark.parametrize("typed", ["data/test", "tables/calls.csv"])
def test_a_mistyped_path_is_not_taken_for_a_hub_data_set(here, typed):
    (here / "data").mkdir()
    outcome = earmark_cli("check", typed)
    assert outcome.status == 2
    assert "hub:" not in outcome.stderr


@pytest.mark.parametrize("name", ["audiocodecbench", "gtzan"])
def test_a_corpus_for_codecs_leads_to_its_command(here, name):
    assert f"earmark codec CODEC --data {name}" in earmark_cli("check", name).stderr
    listed = " ".join(earmark_cli("list", name).stdout.split())
    assert "gtzan music: reconstruction, stability" in listed
    assert ("libritts" in listed) == (name == "audiocodecbench")
    assert f"earmark codec CODEC --data {name}" in listed
    assert f"--data {'gtzan' if name == 'gtzan' else 'libritts'}=FOLDER" in listed
    assert ("--limit 20" in listed) == (name == "audiocodecbench")


def test_a_listed_benchmark_leads_to_its_command(here):
    assert "earmark run mmau --model SPEC --limit 20" in earmark_cli("list", "mmau").stdout
