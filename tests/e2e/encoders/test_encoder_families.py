"""Each family and each head, on every target, against sentence-transformers."""

import json
import shutil

import pytest
import tiny_encoders as tiny
from helpers import TARGETS, npuc, validate

pytestmark = pytest.mark.download
PROMPTS = dict(
    prompts={"query": "Find this: ", "document": "Text: "}, default_prompt_name="document"
)
EMBEDDERS = {
    "bert": {},
    "xlm-roberta": dict(pooling="cls"),
    "mpnet": dict(pooling=["max", "mean_sqrt_len_tokens"], normalize=False),
    "distilbert": dict(pooling="weightedmean", dense=[(32, "Tanh")]),
    "modernbert": dict(pooling="cls", **PROMPTS),
    "nomic_bert": {},
    "gemma3_text": dict(dense=[(128, "Identity"), (64, "Identity")], **PROMPTS),
    "qwen3": dict(pooling="lasttoken", **PROMPTS),
}


def check_on_every_target(source, build, results_of, expected):
    exact = build(source, "--target", "onnx", "--quantize", "none").folder
    assert tiny.error(expected, results_of(exact)) < 1e-4
    for target in TARGETS:
        bundle = build(source, "--target", target).folder
        assert tiny.error(expected, results_of(bundle)) < (1e-4 if target == "ryzenai" else 0.1), (
            target
        )
        checks = {check["name"] for check in validate(bundle, source)["checks"]}
        assert "layers" in checks
        assert not checks & {"logits", "chat"}


@pytest.mark.parametrize("family", EMBEDDERS)
def test_embeddings(family, fresh, build):
    source = tiny.embedder(fresh("model"), family, **EMBEDDERS[family])
    check_on_every_target(source, build, tiny.embed, tiny.expected_embeddings(source))


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "distilbert", "modernbert", "qwen3"])
def test_classifiers_rank(family, fresh, build):
    source = tiny.checkpoint(
        fresh("model"), family, "AutoModelForSequenceClassification", num_labels=1
    )
    check_on_every_target(source, build, tiny.rank, tiny.expected_scores(source))
    # Both texts are cut.
    query = tiny.TEXTS[-1][:-300]
    assert (
        tiny.error(
            tiny.expected_scores(source, query=query), tiny.rank(build(source).folder, query=query)
        )
        < 1e-4
    )


def test_a_decoder_ranks_by_yes_and_no(fresh, build):
    base = tiny.checkpoint(fresh("base"), "qwen3", "AutoModelForCausalLM")
    source = fresh("model")
    tiny.library().CrossEncoder(
        str(base), prompts={"web": "search"}, default_prompt_name="web"
    ).save(str(source), create_model_card=False)
    check_on_every_target(source, build, tiny.rank, tiny.expected_scores(source))
    assert (
        tiny.error(tiny.expected_scores(base), tiny.rank(build(base, "--pooling", "yes-no").folder))
        < 1e-4
    )


@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_prompts_stay_out_of_the_pooling(pooling, fresh, build):
    source = tiny.embedder(fresh("model"), "bert", pooling, include_prompt=False, **PROMPTS)
    bundle = build(source).folder
    texts = tiny.TEXTS[1:]
    for name in ("query", "document"):
        assert (
            tiny.error(
                tiny.expected_embeddings(source, texts, prompt_name=name),
                tiny.embed(bundle, texts, "--prompt", name),
            )
            < 1e-4
        )
    assert (
        tiny.error(
            tiny.expected_embeddings(source, texts, prompt=""),
            tiny.embed(bundle, texts, "--prompt", ""),
        )
        < 1e-4
    )
    assert (
        "only document, query"
        in npuc("embed", bundle, "a", "--prompt", "qeury", exit_code=2).stderr
    )
    assert (
        "cannot say where"
        in npuc("compile", source, "--target", "openvino", "--dry-run", exit_code=2).stderr
    )


def test_the_files_of_early_releases(fresh, build):
    source = tiny.embedder(fresh("model"), "modernbert")
    (source / "1_Pooling/config.json").write_text(
        json.dumps(
            dict(
                word_embedding_dimension=64,
                pooling_mode_mean_tokens=True,
                pooling_mode_cls_token=True,
            )
        )
    )
    (source / "sentence_bert_config.json").write_text(
        json.dumps(dict(max_seq_length=20, do_lower_case=True))
    )
    assert tiny.error(tiny.expected_embeddings(source), tiny.embed(build(source).folder)) < 1e-4


def test_a_pooling_is_never_guessed(fresh, build):
    source = tiny.embedder(fresh("model"), "bert", "cls", normalize=False)
    plain = source.with_suffix(".base")
    assert "--pooling" in npuc("compile", plain, "--dry-run", exit_code=2).stderr
    assert (
        "state cls pooling"
        in npuc("compile", source, "--dry-run", "--pooling", "mean", exit_code=2).stderr
    )
    bundle = build(plain, "--pooling", "cls").folder
    assert tiny.error(tiny.expected_embeddings(source), tiny.embed(bundle)) < 1e-4
    validate(bundle, plain)
    shutil.rmtree(source / "1_Pooling")
    assert "1_Pooling" in npuc("compile", source, "--dry-run", exit_code=2).stderr


def test_a_classifier_of_several_labels_is_refused(fresh):
    source = tiny.checkpoint(
        fresh("model"), "bert", "AutoModelForSequenceClassification", num_labels=3
    )
    assert "3 labels" in npuc("compile", source, "--dry-run", exit_code=2).stderr


def test_a_residual_beyond_fp16_is_scaled(fresh, build):
    from safetensors.numpy import load_file, save_file

    source = tiny.embedder(fresh("model"), "gemma3_text")
    weights = load_file(source / "model.safetensors")
    weights["layers.1.post_feedforward_layernorm.weight"][:4] = 60000
    save_file(weights, source / "model.safetensors")
    for target in ("qnn", "openvino", "coreml"):
        bundle = build(source, "--target", target).folder
        assert (
            json.loads((bundle / "manifest.json").read_text())["options"]["changes"][
                "residual_shift"
            ]
            > 0
        )
        validate(bundle, source)
