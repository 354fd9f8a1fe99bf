"""A transformers model that is in memory, alone and inside the Trainer."""

import random
from copy import deepcopy

import pytest

import earmark
from tests.support.media import noise, write_audio
from tests.test_docs import ROOT, blocks

torch, tf = pytest.importorskip("torch"), pytest.importorskip("transformers")
tiny_models = pytest.importorskip("tests.support.tiny_models")


@pytest.fixture(autouse=True)
def table(here):
    for at in range(3):
        write_audio(here / f"{at}.wav", noise(0.3 + at / 10, seed=at))
    (here / "dev.csv").write_text("audio,text\n0.wav,one\n1.wav,two words\n2.wav,three\n")


def saved(here, family, loader):
    (here / "model").mkdir()
    getattr(tiny_models, family)(here / "model")
    return getattr(tf, loader).from_pretrained("model"), tf.AutoProcessor.from_pretrained("model")


def replies(run):
    assert not run.failures
    return [row["reply"] for row in run.rows()]


@pytest.mark.parametrize(
    ("family", "loader"),
    [
        ("ctc", "AutoModelForCTC"),
        ("moonshine", "AutoModelForSpeechSeq2Seq"),
        ("qwen2_audio", "Qwen2AudioForConditionalGeneration"),
    ],
)
def test_it_replies_as_its_saved_copy_and_is_left_as_it_was(here, family, loader):
    model, processor = saved(here, family, loader)
    model.train()
    next(model.children()).eval()
    processor.tokenizer.padding_side = "right"
    benchmark = earmark.Benchmark(name="dev", data="dev.csv", decoding={"max_tokens": 6, "temperature": 0})

    def state():
        modes = [module.training for module in model.modules()]
        return modes, torch.get_rng_state().tolist(), model.config.to_dict(), processor.tokenizer.padding_side

    before = state()
    live = replies(earmark.run(benchmark, (model, processor)))
    assert state() == before
    assert any(live)
    assert live == replies(earmark.run(benchmark, "hf:model"))


def test_weights_that_change_in_place_are_asked_again_and_peft_layers_count(here):
    peft = pytest.importorskip("peft")
    model, processor = saved(here, "ctc", "AutoModelForCTC")
    plain = replies(earmark.run("dev.csv", (model, processor), step=1))
    config = peft.LoraConfig(r=2, lora_alpha=64, target_modules=["lm_head"], init_lora_weights=False)
    adapted = peft.get_peft_model(model, config)
    live = replies(earmark.run("dev.csv", (adapted, processor), step=1))
    adapted.merge_and_unload().save_pretrained("model")
    assert plain != live == replies(earmark.run("dev.csv", "hf:model"))


def test_a_model_without_its_processor_or_its_head_is_refused(here):
    model, processor = saved(here, "ctc", "AutoModelForCTC")
    for given, message in [
        (model, "with its processor"),
        ((processor, model), "with its processor"),
        ((model, processor.feature_extractor), "needs its whole processor"),
        ((model.wav2vec2, processor), "writes no text"),
    ]:
        with pytest.raises(earmark.InputError, match=message):
            earmark.run("dev.csv", given)


def test_the_trainer_recipe_logs_each_checkpoint_and_changes_nothing_in_the_training(here):
    start, processor = saved(here, "ctc", "AutoModelForCTC")
    examples = [
        {"input_values": noise(0.5, seed=at).tolist(), "labels": random.Random(at).choices(range(5, 31), k=4)}
        for at in range(4)
    ]

    def trainer_in(folder):
        arguments = tf.TrainingArguments(
            folder, max_steps=3, save_steps=1, learning_rate=0.01, per_device_train_batch_size=2, use_cpu=True
        )
        return tf.Trainer(
            deepcopy(start), arguments, tf.default_data_collator, examples, processing_class=processor
        )

    alone = trainer_in("alone")
    alone.train()
    trainer = trainer_in("out")
    exec(blocks(ROOT / "docs/guides/guard-checkpoints.md", "python")[0], {"trainer": trainer})

    torch.testing.assert_close(trainer.model.state_dict(), alone.model.state_dict(), rtol=0, atol=0)
    logged = {entry["step"]: entry["eval_cer"] for entry in trainer.state.log_history if "eval_cer" in entry}
    from_disk = [earmark.run("dev.csv", f"hf:out/checkpoint-{step}", step=step) for step in (1, 2, 3)]
    assert logged == {run.step: run.score("cer").value for run in from_disk}
    curves = earmark.compare("runs").to_json()["curves"]
    assert {curve["system"]: len(curve["points"]) for curve in curves} == {"my-model": 3, "hf:out": 3}
