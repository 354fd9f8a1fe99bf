"""Scores for trackers and for model cards. The cards are read by the hub's own classes."""

import pytest
import yaml
from huggingface_hub import ModelCard

import earmark
from tests.support.cli import earmark_cli
from tests.support.media import tone, write_audio


@pytest.fixture(autouse=True)
def tables(here):
    write_audio(here / "a.wav", tone(440, 0.1))
    (here / "dev.csv").write_text(
        "id,audio,text,accent\n1,a.wav,red fox,a b\n2,a.wav,red hen,a-b\n3,a.wav,big red fox now,c\n"
    )
    (here / "set").mkdir()
    write_audio(here / "set" / "a.wav", tone(440, 0.1))
    (here / "set" / "metadata.csv").write_text("id,file_name,label\n1,a.wav,cat\n2,a.wav,dog\n")


def fox(request):
    return "red fox"


def test_metrics_are_flat_numbers_under_plain_keys():
    run = earmark.run("dev.csv", fox, degrade="noise:10")
    metrics = run.metrics()
    expected = {"wer": 3 / 8, "wer_official": 3 / 8, "wer_noise_10": 3 / 8, "wer_accent_c": 2 / 4, "items": 3}
    assert expected.items() <= metrics.items()
    assert (metrics["wer_low"], metrics["wer_high"]) == (run.score().low, run.score().high)
    assert sorted(value for key, value in metrics.items() if key.startswith("wer_accent_a_b")) == [0, 1 / 2]
    assert all(key.isidentifier() and type(value) is float for key, value in metrics.items())


def test_metrics_show_what_failures_could_have_cost():
    metrics = earmark.run("set", lambda request: {"1": "cat"}[request.item_id]).metrics()
    assert (metrics["accuracy"], metrics["accuracy_worst"], metrics["items_failed"]) == (1, 0.5, 1)


def test_the_yaml_is_a_card_s_metadata(here):
    run = earmark.run("dev.csv", fox, name="hf:/home/me/whisper", step=5)
    assert earmark_cli("export", run.folder, "--format", "model-index", "--to", "index.yaml").status == 0
    text = (here / "index.yaml").read_text()
    data = ModelCard(f"---\n{text}---\n").data
    first = data.eval_results[0]
    assert (data.model_name, first.task_type) == ("whisper at step 5", "automatic-speech-recognition")
    assert (first.dataset_name, first.metric_type, first.metric_value) == ("dev", "wer", 37.5)
    assert "/" not in text


@pytest.mark.parametrize(
    ("options", "model", "remark"),
    [
        ({}, fox, None),
        ({"limit": 1}, fox, "a sample of 1 item"),
        ({"where": {"label": "cat"}}, fox, "only label=cat"),
        ({}, lambda request: {"1": "cat"}[request.item_id], "1 failed"),
    ],
)
def test_only_a_whole_run_carries_the_data_set_s_id(here, options, model, remark):
    run = earmark.run("set", model, **options)
    manifest = run.folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace(str(here / "set"), "hub:owner/pets,split=test"))
    result = ModelCard.load(earmark.load_run(run.folder).export("model-index", "card.md")).data.eval_results[
        0
    ]
    assert (result.dataset_type, result.dataset_split) == ("set-partial" if remark else "owner/pets", "test")
    assert (remark or "set") in result.dataset_name


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_card_keeps_its_text_and_its_other_results(here, newline):
    card = here / "README.md"
    text = f"{newline}# Modèle{newline}---{newline}More.{newline}"
    card.write_bytes(f"\ufeff---{newline}license: mit{newline}---{newline}{text}".encode())
    for table, model in [("dev.csv", fox), ("set", lambda _: "cat"), ("dev.csv", lambda _: "")]:
        earmark.run(table, model, name="m").export("model-index", card)
    data = ModelCard.load(card).data
    careful = {(r.dataset_name, r.metric_type): r.metric_value for r in data.eval_results}
    assert (data.license, careful["dev", "wer"], careful["set", "accuracy"]) == ("mit", 100, 50)
    assert len(yaml.safe_load(data.to_yaml())["model-index"][0]["results"]) == 2
    assert card.read_bytes().decode().endswith(f"---{newline}{text}")


def test_a_broken_card_is_left_alone(here):
    (here / "README.md").write_text(broken := "---\nlicense: [\n---\nText\n")
    with pytest.raises(earmark.InputError, match="cannot be read as a model card"):
        earmark.run("dev.csv", fox).export("model-index", "README.md")
    assert (here / "README.md").read_text() == broken
