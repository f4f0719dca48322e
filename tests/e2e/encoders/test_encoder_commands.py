"""What each command does with an embedding model and a reranker."""

import json
import re

import jsonschema
import numpy as np
import pytest
import tiny_encoders as tiny
from helpers import ROOT, TARGETS, TINY_LLAMA, npuc, validate

pytestmark = pytest.mark.download


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return tiny.embedder(tmp_path_factory.mktemp("encoders") / "model", "bert")


@pytest.fixture(scope="module")
def reranker(tmp_path_factory):
    return tiny.checkpoint(
        tmp_path_factory.mktemp("reranker"),
        "bert",
        "AutoModelForSequenceClassification",
        num_labels=1,
    )


def test_texts_are_the_same_however_they_come(source, build):
    bundle = build(source).folder
    texts = ['"Yes," she said.', "", "[a,b]", "{}", "run", "-1 °C"]
    expected = tiny.embed(bundle, texts)
    objects = "".join(json.dumps({"id": 1, "text": text}) + "\n" for text in texts)
    for arguments, piped in [
        (["--", *texts], ""),
        ([], "\n".join(texts)),
        ([], objects),
        ([], "\ufeff" + "\r\n".join(texts) + "\r\n\r\n"),
    ]:
        np.testing.assert_array_equal(
            json.loads(npuc("embed", "--json", bundle, *arguments, input=piped).stdout)[
                "embeddings"
            ],
            expected,
        )
    np.testing.assert_allclose(
        np.loadtxt(npuc("embed", bundle, input=objects).stdout.splitlines()), expected, atol=1e-7
    )
    assert (
        "line 2" in npuc("embed", bundle, input='{"text": "a"}\n{"txt": "b"}\n', exit_code=2).stderr
    )
    assert "no text" in npuc("embed", bundle, input="\n", exit_code=2).stderr


def test_a_cut_text_is_reported(source, build):
    result = npuc("embed", build(source, "--max-seq-len", "8").folder, "a", tiny.LINES[0], "--json")
    assert json.loads(result.stdout)["cut"] == [1]
    assert "1 text is cut to 8 tokens: number 2" in result.stderr


def test_rank_lists_the_best_first(reranker, build):
    bundle = build(reranker).folder
    texts = ["a river", "the sea\x1b[2J", "bread"]
    lines = npuc("rank", bundle, tiny.QUERY, *texts).stdout.splitlines()
    assert [line[10:15] for line in lines] == [
        texts[i][:5] for i in np.argsort(-tiny.rank(bundle, texts))
    ]
    assert "\x1b" not in "".join(lines)


def test_each_command_points_to_the_one_that_fits(source, reranker, build):
    embedder, ranker, chat = (build(each).folder for each in (source, reranker, TINY_LLAMA))
    for arguments, advice in [
        (("run", embedder, "a"), "embed"),
        (("rank", embedder, "a", "b"), "embed"),
        (("embed", ranker, "a"), "rank"),
        (("embed", chat, "a"), "run"),
    ]:
        assert f"use npuc {advice}" in npuc(*arguments, exit_code=2).stderr
    assert "is a reranker" in npuc("validate", embedder, "--against", reranker, exit_code=2).stderr
    assert (
        "for chat models" in npuc("compile", source, "--calibrate", "--dry-run", exit_code=2).stderr
    )


@pytest.mark.parametrize("target", TARGETS)
def test_no_screen_speaks_of_a_chat(target, source, fresh):
    bundle = fresh("bundle")
    screens = [
        npuc("compile", source, "-o", bundle, "--target", target, "-v"),
        npuc("inspect", bundle),
        npuc("inspect", source),
        npuc("validate", bundle, "--against", source),
    ]
    text = "".join(each.stdout for each in screens) + (bundle / "README.md").read_text()
    assert not re.search(
        r"logits|KV cache|npuc run|warning: (?!the NPU computes|the embedding table|palettes)", text
    )
    assert f"npuc embed {bundle}" in text
    for name in ("manifest", "report"):
        schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
        jsonschema.validate(json.loads((bundle / f"{name}.json").read_text()), schema)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("tensor", ["intermediate.dense.weight", "attention.output.LayerNorm.bias"])
def test_validate_names_the_faulty_layer(target, tensor, source, build, fresh):
    import shutil

    from safetensors.numpy import load_file, save_file

    faulty = shutil.copytree(source, fresh("faulty"))
    weights = load_file(source / "model.safetensors")
    weights[f"encoder.layer.1.{tensor}"][3] += 0.5
    save_file(weights, faulty / "model.safetensors")
    assert (
        validate(build(faulty, "--target", target).folder, source, exit_code=1)["first_failure"][
            "layer"
        ]
        == 1
    )


def test_validate_fails_another_pooling_or_prompt(source, build, fresh):
    import shutil

    other = shutil.copytree(source, fresh("other"))
    (other / "1_Pooling/config.json").write_text('{"pooling_mode": "cls"}')
    (other / "config_sentence_transformers.json").write_text('{"prompts": {"query": "q: "}}')
    result = validate(build(other).folder, source, exit_code=1)
    assert {"texts", "embeddings"} <= {
        check["name"] for check in result["checks"] if not check["ok"]
    }


def test_eval_and_its_bounds(source, reranker, build, fresh):
    texts, bounds = fresh("texts"), fresh("bounds")
    lines = list(dict.fromkeys(tiny.LINES))[:60]
    texts.write_text("\n".join(lines))
    bundle = build(source, "--target", "onnx", "--quantize", "int4").folder
    result = json.loads(npuc("eval", bundle, "--against", source, "--text", texts, "--json").stdout)
    expected, actual = tiny.expected_embeddings(source, lines), tiny.embed(bundle, lines)
    assert result["least_cosine"] == pytest.approx(tiny.cosines(expected, actual).min(), abs=1e-5)
    before, after = (rows @ rows.T - 9 * np.eye(len(rows)) for rows in (expected, actual))
    # Lines that start alike are cut to the same tokens, and then are equally near.
    losses = before.max(1) - before[range(len(lines)), after.argmax(1)]
    assert result["changed_neighbours"] == (losses > 1e-6).sum() > 0
    for bound, exit_code in [
        ({"min_eval_cosine": 0.5}, 0),
        ({"min_eval_cosine": 0.99999}, 1),
        ({"max_eval_changed_neighbours": 0}, 1),
        ({"max_eval_kl_divergence": 9}, 1),
    ]:
        bounds.write_text(json.dumps(bound))
        npuc(
            "eval",
            bundle,
            "--against",
            source,
            "--text",
            texts,
            "--expect",
            bounds,
            exit_code=exit_code,
        )

    bundle = build(reranker, "--target", "onnx").folder
    result = json.loads(
        npuc("eval", bundle, "--against", reranker, "--text", texts, "--json").stdout
    )
    errors = tiny.expected_scores(reranker, lines[1:], lines[0]) - tiny.rank(
        bundle, lines[1:], lines[0]
    )
    assert result["largest_score_error"] == pytest.approx(abs(errors).max(), abs=1e-4)

    recorded = fresh("expected")
    validate(bundle, reranker, "--expect", recorded, "--update")
    validate(bundle, reranker, "--expect", recorded)
    assert "max_relative_l2" in json.loads(recorded.read_text())
