"""Language models: decoding, padding, limits and chat templates."""

import json
import shutil

import pytest
import torch
import transformers

from earmark.errors import BatchTooLargeError, InputError, ItemError
from earmark.types import Decoding, Request
from tests.support import tiny_models
from tests.support.tiny_models import load

PROMPTS = ["Hi", "A rather longer prompt than that", "One more"]


def ask(text, seed=0, max_tokens=8, **decoding):
    return Request((text,), Decoding(max_tokens=max_tokens, **decoding), seed=seed)


def greedy_tokens(folder, prompt, count):
    """The reference: one full pass for each token, with no padding, cache or `generate`."""
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokens = tiny_models.byte_tokenizer().encode(prompt)
    for _ in range(count):
        tokens.append(int(network(torch.tensor([tokens])).logits[0, -1].argmax()))
    return tokens[-count:]


def as_text(tokens):
    return tiny_models.byte_tokenizer().decode(tokens, skip_special_tokens=True).strip()


@pytest.fixture(scope="module")
def causal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("causal")
    tiny_models.causal(folder)
    return folder


@pytest.fixture
def load_with(causal, tmp_path):
    def load_changed(template=None, **generation):
        folder = shutil.copytree(causal, tmp_path / "model")
        (folder / "generation_config.json").write_text(json.dumps(generation))
        if template:
            (folder / "chat_template.jinja").write_text(template)
        return load(folder)

    return load_changed


def test_temperature_0_is_greedy_in_a_batch_whatever_the_checkpoint_prefers(causal, load_with):
    model = load_with(do_sample=True, temperature=5.0, num_beams=3, repetition_penalty=9.0)
    replies = model.generate([ask(prompt) for prompt in PROMPTS])
    assert [reply.text for reply in replies] == [as_text(greedy_tokens(causal, p, 8)) for p in PROMPTS]


def test_each_row_has_its_own_finish_and_usage(causal, load_with):
    first, second = (greedy_tokens(causal, prompt, 3) for prompt in PROMPTS[:2])
    stop = next(token for token in first if token not in second)
    stopped, cut = load_with(eos_token_id=stop).generate([ask(p, max_tokens=3) for p in PROMPTS[:2]])
    assert (stopped.text, stopped.finish) == (as_text(first[: first.index(stop)]), "stop")
    assert stopped.usage == {"input_tokens": 2, "output_tokens": first.index(stop) + 1}
    assert (cut.finish, cut.usage) == ("length", {"input_tokens": 32, "output_tokens": 3})


def test_requests_in_one_batch_keep_their_own_limits(causal):
    replies = load(causal).generate([ask("Hi", max_tokens=count) for count in (2, 5, 2)])
    assert [reply.usage["output_tokens"] for reply in replies] == [2, 5, 2]


def test_without_a_limit_each_reply_may_fill_the_context(causal):
    replies = load(causal).generate([ask(text, max_tokens=None) for text in ("x" * 60, "x" * 54)])
    assert [(reply.finish, reply.usage["output_tokens"]) for reply in replies] == [
        ("length", 4),
        ("length", 10),
    ]


@pytest.mark.parametrize("temperature", [2.0, None])
def test_sampling_depends_on_the_seed_and_not_on_the_batch(load_with, temperature):
    model = load_with(do_sample=True, temperature=2.0)
    requests = [ask("Hi", seed, temperature=temperature) for seed in (1, 2, 1)]
    one, other, again = model.generate(requests)
    assert one == again != other
    assert model.generate(requests[1:2]) == [other]


def test_a_prompt_beyond_the_context_fails_instead_of_being_cut(causal):
    with pytest.raises(ItemError, match=r"has 100 tokens.*63"):
        load(causal).generate([ask("x" * 100)])


def test_a_seq2seq_model_reads_a_whole_prompt_and_ignores_padding(tmp_path):
    tiny_models.seq2seq(tmp_path)
    model, requests = load(tmp_path), [ask("Hi"), ask("x" * 700)]
    replies = model.generate(requests)
    assert [reply.usage["input_tokens"] for reply in replies] == [2, 700]
    assert replies == [model.generate([request])[0] for request in requests]


def test_a_chat_template_wraps_the_prompt(causal, load_with):
    model = load_with("Q: {{ messages[0].content }}{% if add_generation_prompt %} A:{% endif %}")
    assert model.generate([ask("Hi")])[0].text == as_text(greedy_tokens(causal, "Q: Hi A:", 8))


@pytest.mark.parametrize(
    ("switch", "reasoning", "prompt"),
    [
        ("enable_thinking", None, "Hi "),
        ("enable_thinking", "none", "Hi False"),
        ("enable_thinking", "low", "Hi True"),
        ("reasoning_effort", "low", "Hi low"),
        ("nothing", "none", "Hi "),
    ],
)
def test_reasoning_reaches_the_templates_switch(causal, load_with, switch, reasoning, prompt):
    model = load_with("{{ messages[0].content }} {{ " + switch + " }}")
    (reply,) = model.generate([ask("Hi", reasoning=reasoning)])
    assert (reply.usage["input_tokens"], reply.text) == (
        len(prompt),
        as_text(greedy_tokens(causal, prompt, 8)),
    )


@pytest.mark.parametrize(
    ("template", "reasoning"), [(None, "high"), ("{{ enable_thinking }}", "512"), ("<think>", "none")]
)
def test_reasoning_that_cannot_be_honoured_is_refused(load_with, template, reasoning):
    with pytest.raises(InputError, match="reasoning"):
        load_with(template).generate([ask("Hi", reasoning=reasoning)])


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (torch.OutOfMemoryError("CUDA"), BatchTooLargeError),
        (RuntimeError("MPS backend out of memory"), BatchTooLargeError),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), BatchTooLargeError),
        (RuntimeError("shapes differ"), RuntimeError),
    ],
)
def test_only_a_lack_of_memory_asks_for_a_smaller_batch(causal, monkeypatch, fault, raised):
    def fail(*arguments, **options):
        raise fault

    monkeypatch.setattr(transformers.GPT2LMHeadModel, "generate", fail)
    with pytest.raises(raised):
        load(causal).generate([ask("Hi")])


@pytest.mark.weights
def test_flan_t5_answers_from_its_prompt():
    prompts = [f"The box is {colour}. What colour is the box?" for colour in ("red", "very big and green")]
    red, green = load("google/flan-t5-small").generate([ask(prompt) for prompt in prompts])
    assert ("red" in red.text, "green" in green.text, red.finish) == (True, True, "stop")
