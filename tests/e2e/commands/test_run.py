"""npuc run."""

import collections
import json
import shutil
import subprocess

import numpy as np
import pytest
from helpers import TARGETS, TINY_LLAMA, UNQUANTIZED, npuc

from scripts.decoding import Decoding

QUESTION = "What is the capital of France?"
BUILDS = [[each] for each in TARGETS] + [
    ["coreml", "--stateless"],
    ["ryzenai", "--kernels", "v2", "--strategy", "npu"],
]
BUILDS = [each for each in BUILDS if each[0] in TARGETS]


def answer(bundle, *arguments):
    return json.loads(npuc("run", bundle.folder, "--json", *arguments).stdout)


@pytest.fixture
def model(tmp_path):
    """Gives the tiny Llama, with these settings of its search."""

    def make(template=None, **search):
        folder = shutil.copytree(TINY_LLAMA, tmp_path / "model", dirs_exist_ok=True)
        config = json.loads((folder / "genai_config.json").read_text())
        config["search"] |= search
        (folder / "genai_config.json").write_text(json.dumps(config))
        if template:
            (folder / "chat_template.jinja").write_text(template)
        return folder

    return make


def prompt_of(bundle, *arguments, **options):
    said = npuc("run", bundle.folder, "--json", "--max-tokens", 1, *arguments, **options)
    return json.loads(said.stdout)["prompt_tokens"]


def test_piped_text_and_a_prompt_are_one_question(build):
    bundle = build(TINY_LLAMA, *UNQUANTIZED)
    assert prompt_of(bundle, "why", input="a\nb\n") == prompt_of(bundle, "a\nb\n\nwhy")
    assert prompt_of(bundle, "why", input="") == prompt_of(bundle, "why")


@pytest.mark.parametrize("prompt", [[], ["why"]])
def test_endless_input_is_refused(build, prompt):
    bundle = build(TINY_LLAMA, *UNQUANTIZED)
    with subprocess.Popen("tr '\\0' a </dev/zero", shell=True, stdout=subprocess.PIPE) as endless:
        result = npuc("run", bundle.folder, *prompt, stdin=endless.stdout, exit_code=2)
    assert "longer than 4.0 MiB" in result.stderr


def test_tools_reach_the_template(model, build, tmp_path):
    turns = "{% for m in messages %}{{ m.content }}{% endfor %}"
    listing = "{% for each in tools or [] %}{{ each['function'].name }}:{% endfor %}"
    bundle, file = build(model(listing + turns), *UNQUANTIZED), tmp_path / "tools.json"
    tool = {"type": "function", "function": {"name": "tide"}}
    for spelling in ([tool], tool, {"tools": [tool]}):
        file.write_text(json.dumps(spelling), encoding="utf-8-sig")
        assert prompt_of(bundle, "hi", "--tools", file) == prompt_of(bundle, "tide:hi")
    toolless = build(model(turns), *UNQUANTIZED).folder
    assert "no place for tools" in npuc("run", toolless, "hi", "--tools", file, exit_code=2).stderr
    file.write_text('["tide"]')
    assert (
        "must be a list of" in npuc("run", bundle.folder, "hi", "--tools", file, exit_code=2).stderr
    )


def test_the_temperature_overrules_the_bundles(model, build):
    def tokens(bundle, *flags):
        return answer(bundle, "hi", "--max-tokens", 12, *flags)["tokens"]

    greedy = build(model(do_sample=False), *UNQUANTIZED)
    hot = build(model(do_sample=True, temperature=5.0), *UNQUANTIZED)
    assert tokens(greedy, "--temperature", 5) == tokens(hot) != tokens(greedy)
    assert tokens(hot, "--temperature", 0) == tokens(greedy)
    for bad in ("-1", "nan", "inf"):
        npuc("run", hot.folder, "hi", "--temperature", bad, exit_code=2)


def with_marker(folder, text, number):
    """Makes a special token of that number."""
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    flags = dict(single_word=False, lstrip=False, rstrip=False, normalized=False, special=True)
    tokenizer["added_tokens"].append(dict(id=number, content=text, **flags))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def test_an_answer_shows_the_markers_of_its_parts(model, build):
    flags = ("hi", "--greedy", "--max-tokens", 3)
    second = answer(build(model(), *UNQUANTIZED), *flags)["tokens"][1]
    bundle = build(with_marker(model(), "[/THINK]", second), *UNQUANTIZED)
    assert "[/THINK]" in answer(bundle, *flags)["text"]


def test_a_token_that_the_model_lacks_is_named(model, build):
    bundle = build(with_marker(model(), "<picture>", 9000), *UNQUANTIZED)
    assert "token '<picture>'" in npuc("run", bundle.folder, "a <picture>", exit_code=2).stderr


@pytest.mark.download
@pytest.mark.parametrize("flags", BUILDS, ids=" ".join)
def test_every_target_answers(tiny_chat, build, flags):
    bundle = build(tiny_chat, "--target", *flags)
    result = npuc("run", bundle.folder, QUESTION)
    assert (result.stdout, result.stderr) == ("The capital of France is Paris.\n", "")


@pytest.mark.download
@pytest.mark.parametrize(
    "settings",
    [{}, {"repetition_penalty": 1.8, "no_repeat_ngram_size": 2, "min_length": 40}],
    ids=["plain", "penalties"],
)
def test_the_tokens_are_transformers(tiny_chat, build, tmp_path, settings):
    import transformers

    source = shutil.copytree(tiny_chat, tmp_path / "checkpoint")
    model = transformers.AutoModelForCausalLM.from_pretrained(source)
    model.generation_config.update(**settings)
    model.generation_config.save_pretrained(source)
    messages = [{"role": "system", "content": "Héllo 🙂"}, {"role": "user", "content": QUESTION}]
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    prompt = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )["input_ids"]
    expected = model.generate(prompt, max_new_tokens=24, do_sample=False)[
        0, prompt.shape[1] :
    ].tolist()
    result = answer(
        build(source, *UNQUANTIZED),
        QUESTION,
        "--system",
        "Héllo 🙂",
        "--max-tokens",
        24,
        "--greedy",
    )
    assert result["prompt_tokens"] == prompt[0].tolist()
    assert result["tokens"] == [each for each in expected if each != tokenizer.eos_token_id]
    assert result["text"] == tokenizer.decode(expected, skip_special_tokens=True)


@pytest.mark.parametrize("target", sorted({"onnx", "qnn", "openvino"} & set(TARGETS)))
def test_a_long_answer_follows_the_logits(plain, build, target):
    """It outgrows the first static cache, of 256 tokens."""
    source = plain(context=512)
    for file in TINY_LLAMA.glob("tokenizer*"):
        shutil.copy(file, source)
    (source / "generation_config.json").write_text('{"min_length": 999}')
    flags = ("--max-seq-len", 320, "--symmetric", "--block-size", 32)
    result = answer(build(source, "--target", target, *flags), "x" * 100)
    tokens = result["prompt_tokens"] + result["tokens"]
    assert (len(tokens), result["stop"]) == (321, "context_full")
    logits = Decoding(build(source, "--target", "onnx", *flags).folder).step(
        np.array([tokens[:-1]])
    )[0]
    first = len(result["prompt_tokens"]) - 1
    assert np.mean(logits[first:].argmax(1) == result["tokens"]) > 0.97


def test_sampling_follows_the_bundles_settings(model, build):
    bundle = build(model(do_sample=True, top_k=3, temperature=0.05), "--target", "onnx")
    drawn = npuc("run", bundle.folder, "--json", "--max-tokens", 1, input="Hello\n" * 600).stdout
    answers = json.loads("[" + drawn.replace("}\n{", "},{") + "]")
    logits = Decoding(bundle.folder).step(np.array([answers[0]["prompt_tokens"]]))[0, -1]
    best = np.argsort(-logits)[:3]
    odds = np.exp((logits[best] - logits.max()) / 0.05)
    counts = collections.Counter(each["tokens"][0] for each in answers)
    assert counts.keys() <= set(best) and len(counts) > 1
    assert np.allclose([counts[each] / 600 for each in best], odds / odds.sum(), atol=0.07)
    assert answer(bundle, "Hello", "--greedy", "--max-tokens", 1)["tokens"] == [best[0]]
    assert (
        answer(bundle, "Hello", "--seed", 1)
        == answer(bundle, "Hello", "--seed", 1)
        != answer(bundle, "Hello", "--seed", 2)
    )


def test_a_chat_remembers_until_the_context_is_full(model, build):
    template = "{% for m in messages %}{{ m['role'][0] + ':' + m['content'] + ';' }}{% endfor %}a:"
    bundle = build(model(template), "--target", "onnx", "--max-seq-len", 64)
    output = npuc(
        "run", bundle.folder, "--json", "--max-tokens", 2, input="first\r\n\n" + "next\n" * 6
    ).stdout
    answers = json.loads("[" + output.replace("}\n{", "},{") + "]")
    first, second = (each["prompt_tokens"] for each in answers[:2])
    assert len(answers) == 7 and second[: len(first) - 2] == first[:-2] and len(second) > len(first)
    assert "forgot" in answers[-1]["notes"][0] and len(answers[-1]["prompt_tokens"]) < 64


def test_the_answer_cannot_command_the_terminal(model, build):
    bundle = build(
        model(do_sample=True, top_k=0, temperature=100.0, min_length=999), "--target", "onnx"
    )
    assert any(ord(each) < 9 for each in answer(bundle, "Hello")["text"])
    shown = npuc("run", bundle.folder, "Hello").stdout
    assert "\\x0" in shown and all(each >= " " or each in "\n\t" for each in shown)


def test_bad_input(build, export):
    bundle = build(TINY_LLAMA, "--target", "onnx", "--max-seq-len", 16).folder
    for arguments, cause in (
        ((TINY_LLAMA, "Hello"), "is not a bundle"),
        ((bundle / "absent", "Hello"), "No such file"),
        ((bundle / "model.onnx", "Hello"), "give a bundle's folder"),
        ((build(export()).folder, "Hello"), "has no tokenizer.json"),
        ((bundle, "Hello, " * 20), "compile with a larger --max-seq-len"),
        ((bundle, ""), "the prompt is empty"),
        ((bundle, "\udcff"), "UTF-8"),
        ((bundle, "Hello", "--system", "Be brief."), "no chat template"),
    ):
        assert cause in npuc("run", *arguments, exit_code=2).stderr
