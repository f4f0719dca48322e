"""LongRoPE's switch: `npuc run` and onnxruntime-genai give what one pass over the sequence gives."""

import json

import numpy as np
import pytest
from helpers import TARGETS, UNQUANTIZED, npuc, relative_error, validate
from tiny_files import with_tokenizer, write_checkpoint

from scripts.decoding import Decoding


@pytest.fixture
def model(fresh):
    def make(switch, short=1.0):
        rope = {"rope_type": "longrope", "short_factor": [short] * 16, "long_factor": [9.0] * 16}
        lengths = {"original_max_position_embeddings": switch, "max_position_embeddings": 8192}
        return with_tokenizer(write_checkpoint(fresh("model"), lengths | {"rope_scaling": rope}))

    return make


def lengths_of(bundle):
    config = json.loads((bundle.folder / "genai_config.json").read_text())
    return config["search"]["max_length"], config["model"]["context_length"]


def text_of(length):
    """The tokenizer has a token for each digit."""
    return "".join(np.random.default_rng(length).choice(list("0123456789"), length))


def answers(bundle, *questions, tokens=6):
    flags = ["--greedy", "--json", "--max-tokens", tokens]
    output = npuc("run", bundle.folder, *flags, input="".join(f"{q}\n" for q in questions)).stdout
    decoder, said = json.JSONDecoder(), []
    while output := output.strip():
        answer, end = decoder.raw_decode(output)
        said.append(answer)
        output = output[end:]
    return said


def without_cache(bundle, prompt, count):
    sequence, decoding = list(prompt), Decoding(bundle.folder)
    for _ in range(count):
        decoding.reset(1, 0)
        sequence.append(int(decoding.step(np.array([sequence]))[0, -1].argmax()))
    return sequence[len(prompt) :]


@pytest.mark.parametrize("lengths", [[97], [200], [60, 60]], ids=["answer", "prompt", "later turn"])
def test_run_crosses_the_switch(model, build, lengths):
    source = model(100)
    (source / "chat_template.jinja").write_text(
        "{% for m in messages if m.role == 'user' %}{{ m.content }}{% endfor %}"
    )
    bundle = build(source, *UNQUANTIZED)
    # With answers of one token, the next prompt extends the cached tokens.
    count = 8 if len(lengths) == 1 else 1
    said = answers(bundle, *map(text_of, lengths), tokens=count)[-1]
    assert len(said["prompt_tokens"]) == sum(lengths)
    assert said["tokens"] == without_cache(bundle, said["prompt_tokens"], count)


@pytest.mark.download
@pytest.mark.parametrize("length", [4094, 4200])
def test_phi3s_switch_is_crossed_as_in_the_stock_runtime(model, build, length):
    import onnxruntime_genai as genai

    bundle = build(model(4096), *UNQUANTIZED)
    assert lengths_of(bundle) == (4096, 8192)
    [said] = answers(bundle, text_of(length))
    stock = genai.Model(str(bundle.folder))
    params = genai.GeneratorParams(stock)
    params.set_search_options(do_sample=False, max_length=4300)
    generator = genai.Generator(stock, params)
    generator.append_tokens(np.int32(said["prompt_tokens"]))
    for _ in range(6):
        generator.generate_next_token()
    sequence = generator.get_sequence(0)
    assert said["tokens"] == sequence[-6:].tolist()
    whole = Decoding(bundle.folder).step(np.int64([sequence]))[0, -1]
    assert relative_error(whole, generator.get_logits().ravel()) < 1e-3


@pytest.mark.parametrize("target", TARGETS)
def test_a_bundle_that_cannot_switch_ends_there(model, build, target):
    source = model(256)
    bundle = build(source, "--target", target, "--no-calibrate")
    assert any("LongRoPE" in each for each in bundle.report["warnings"])
    if target != "coreml":
        assert max(lengths_of(bundle)) == 256
    [said] = answers(bundle, text_of(254))
    assert (said["stop"], len(said["tokens"])) == ("context_full", 3)
    validate(bundle, source)


@pytest.mark.parametrize(
    ("target", "switch", "cause"), [("onnx", 512, "keep the cache"), ("ryzenai", 4096, "in chunks")]
)
def test_a_longer_context_that_would_mix_the_factors_is_refused(model, target, switch, cause):
    flags = ["--dry-run", "--target", target, "--max-seq-len"]
    npuc("compile", model(switch), *flags, switch)
    assert cause in npuc("compile", model(switch), *flags, switch + 1, exit_code=2).stderr


def test_with_a_very_early_switch_only_the_default_length_ends_there(model, build):
    assert lengths_of(build(model(64), *UNQUANTIZED)) == (64, 8192)
