"""npuc eval, and the loss that validation does not let pass without a word."""

import json
from pydoc_data.topics import topics

import jsonschema
import numpy as np
import pytest
from helpers import ALL_INT4, ROOT, TARGETS, UNQUANTIZED, npuc, validate
from tiny_files import seeded_tensors, write_checkpoint, write_tiny_gguf

from scripts.decoding import Decoding
from scripts.llama_shapes import Llama

# A token of the tiny GGUF file is a byte plus 3.
TEXT = "".join(topics["class"].split()).encode("ascii", "ignore")[:600]
TOKENS = np.frombuffer(TEXT, np.uint8).astype(np.int64) + 3
WEIGHTS = seeded_tensors(Llama(), "gguf")


@pytest.fixture
def model(fresh):
    def write(tensors=(), context=256):
        metadata = {"tokenizer.ggml.add_space_prefix": False, "llama.context_length": context}
        return write_tiny_gguf(fresh("model").with_suffix(".gguf"), metadata, tensors)

    return write


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_bytes(TEXT)
    return tmp_path / "text.txt"


@pytest.fixture
def evaluate(text):
    def run(folder, source, *flags, exit_code=0):
        command = ("eval", folder, "--against", source, "--text", text, "--json", *flags)
        result = npuc(*command, exit_code=exit_code)
        assert exit_code != 0 or result.stderr == ""
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run


def log_probabilities(bundle, tokens):
    """On ONNX Runtime from PyPI, with none of npuc's code."""
    decoding = Decoding(bundle.folder)
    decoding.reset(1, 0)
    logits = np.float64(decoding.step(tokens[None])[0])
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def figures(exact, bundle, windows):
    want, got = ([log_probabilities(each, w) for w in windows] for each in (exact, bundle))
    p, q = np.concatenate(want), np.concatenate(got)

    def perplexity(rows):
        pairs = zip(rows, windows, strict=True)
        return np.exp(-np.concatenate([r[np.arange(len(w) - 1), w[1:]] for r, w in pairs]).mean())

    return {
        "tokens": len(p),
        "kl_divergence": (np.exp(p) * (p - q)).sum(-1).mean(),
        "top1_agreement": (p.argmax(-1) == q.argmax(-1)).mean(),
        "perplexity": perplexity(got),
        "source_perplexity": perplexity(want),
    }


def with_outliers(layer):
    """Huge weights on inputs that are always 0 leave no step of 4 bits for the other weights."""
    up, down = f"blk.{layer}.ffn_up.weight", f"blk.{layer}.ffn_down.weight"
    tensors = {up: WEIGHTS[up].copy(), down: WEIGHTS[down] * 20, "output.weight": WEIGHTS["output.weight"] * 3}  # fmt: skip
    tensors[up][::32] = 0
    tensors[down][:, ::32] = 200
    return tensors


def with_offset_logits():
    """Adds the same large row to each token's, which the softmax ignores but rounding does not."""
    offset = np.random.default_rng(1).normal(0, 3, WEIGHTS["output.weight"].shape[1])
    return {"output.weight": WEIGHTS["output.weight"] * 3 + np.float32(offset)}


@pytest.mark.parametrize(("context", "window"), [(256, 256), (1024, 512)])
def test_the_figures_are_those_of_a_run_outside(model, build, evaluate, context, window):
    source = model(context=context)
    bundle = build(source, "--target", "onnx")
    windows = np.split(TOKENS, range(window, len(TOKENS), window))
    expected = figures(build(source, *UNQUANTIZED), bundle, windows)
    result = evaluate(bundle.folder, source)
    assert {key: result[key] for key in expected} == pytest.approx(expected, rel=1e-3)
    assert (result["window"], result["notes"]) == (window, ["the text has only 600 tokens"])


def test_a_pruned_head_gives_the_figures_of_a_whole_one(model, build, evaluate):
    source = model()
    pruned = build(source, "--kernels", "v2", "--attributes", "prune_logits=true")
    whole = build(source, "--kernels", "v2", "--attributes", "prune_logits=false")
    flags = ("--tokens", 64, "--layer-tokens", 0)
    assert evaluate(pruned.folder, source, *flags) == evaluate(whole.folder, source, *flags)


@pytest.mark.parametrize("target", TARGETS)
def test_the_layer_that_loses_most(model, evaluate, target, tmp_path):
    source = model(with_offset_logits() if target == "coreml" else with_outliers(1))
    flags = ("--no-calibrate", *ALL_INT4, *(("--palettize", 4) if target == "coreml" else ()))
    npuc("compile", source, "-o", tmp_path / "out", "--target", target, "--max-seq-len", 32, *flags)
    result = evaluate(tmp_path / "out", source, "--tokens", 32)
    worst, *others = result["layers"]
    assert worst["name"] == ("head" if target == "coreml" else "layer 1")
    assert len(others) == 2
    assert all(0 < each["kl_divergence"] < worst["kl_divergence"] / 4 for each in others)
    assert result["kl_divergence"] == pytest.approx(worst["kl_divergence"], rel=0.25)


def test_a_rounded_embedding_is_a_part(model, build, evaluate):
    source = model()
    bundle = build(source, "--target", "onnx", "--embedding", "int4")
    losses = evaluate(bundle.folder, source, "--tokens", 32)["layers"]
    assert {each["name"] for each in losses} == {"embedding", "layer 0", "layer 1", "head"}
    assert all(each["kl_divergence"] > 1e-4 for each in losses)


def test_a_bundle_with_the_sources_weights_or_with_anothers(model, build, evaluate):
    source, other = model(), model(with_outliers(0))
    result = evaluate(build(source, *UNQUANTIZED).folder, source, "--tokens", 16)
    assert result["kl_divergence"] < 1e-9 and result["top1_agreement"] == 1
    assert result["layers"] == [] and "the source's own weights" in result["notes"][0]
    result = evaluate(build(other, "--target", "onnx").folder, source, "--tokens", 16)
    assert result["kl_divergence"] > 0.1
    assert result["layers"] == [] and "does not validate against" in result["notes"][0]


def test_expectations(model, build, evaluate, tmp_path):
    source, file = model(), tmp_path / "expected.json"
    bundle = build(source, "--target", "onnx")
    flags = ("--tokens", 32, "--layer-tokens", 0)
    result = evaluate(bundle.folder, source, *flags)
    schema = json.loads((ROOT / "schemas/expectations.schema.json").read_text())
    for key, worse in (("max_eval_kl_divergence", 0.99), ("min_eval_top1_agreement", 1.01), ("max_eval_perplexity", 0.99)):  # fmt: skip
        for factor, exit_code in ((1, 0), (worse, 1)):
            bounds = {key: result[key[len("max_eval_") :]] * factor}
            jsonschema.validate(bounds, schema)
            file.write_text(json.dumps(bounds))
            bounded = evaluate(bundle.folder, source, *flags, "--expect", file, exit_code=exit_code)
            assert [each.split(":")[0] for each in bounded["failures"]] == [key] * exit_code
    refusal = npuc("validate", bundle.folder, "--against", source, "--expect", file, exit_code=2)
    assert "max_eval_perplexity, which only npuc eval measures" in refusal.stderr
    file.write_text('{"max_kl_divergence": 1}')
    assert "only npuc validate" in evaluate(bundle.folder, source, "--expect", file, exit_code=2)


def test_what_cannot_be_measured(model, build, evaluate, text, tmp_path):
    source = model()
    folder = build(source, "--target", "onnx").folder
    assert "manifest.json" in evaluate(tmp_path, source, exit_code=2)
    assert "no tokenizer" in evaluate(folder, write_checkpoint(tmp_path / "bare"), exit_code=2)
    wide = np.zeros((352, 128), np.float32)
    tensors = {"model.embed_tokens.weight": wide, "lm_head.weight": wide}
    other = build(write_checkpoint(tmp_path / "wide", {"vocab_size": 352}, tensors), *UNQUANTIZED)
    assert "another model" in evaluate(other.folder, source, exit_code=2)
    text.write_text("a")
    assert "a perplexity needs 2" in evaluate(folder, source, exit_code=2)


@pytest.mark.parametrize(
    ("tensors", "matrix"),
    [(with_offset_logits(), "output.weight"), (with_outliers(1), "blk.1.ffn_down.weight")],
)
def test_validation_names_a_matrix_that_ruins_the_model(model, build, tensors, matrix):
    source = model(tensors)
    bundle = build(source, "--target", "onnx", "--head", "int4", "--no-calibrate")
    result = validate(bundle, source, exit_code=1)
    assert result["quantization"]["ruined_by"]["matrix"] == matrix
    message = result["first_failure"]["message"]
    assert matrix in message and "--calibrate" in message


def test_the_default_head_survives_a_shared_offset(model, build):
    source = model(with_offset_logits())
    assert (
        validate(build(source, "--target", "onnx"), source)["quantization"]["kl_divergence"] < 0.75
    )


def test_validation_fails_a_ruin_that_no_single_matrix_causes(model, build):
    source = model({"output_norm.weight": WEIGHTS["output_norm.weight"] * 100})
    bundle = build(source, "--target", "onnx", "--head", "float", "--no-calibrate")
    result = validate(bundle, source, exit_code=1)
    assert result["quantization"]["kl_divergence"] > 2
    assert result["first_failure"]["message"].startswith("rounding the weights")


def test_validation_is_quiet_about_an_ordinary_loss(model, build):
    source = model()
    result = validate(build(source, "--target", "onnx"), source)
    assert "ruined_by" not in result["quantization"] and "--calibrate" not in str(result["notes"])
