"""Seeded models of each family, exported by the builder that examples/requirements.txt pins."""

import multiprocessing
import runpy
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import pytest
from helpers import ROOT, SIZES, TINY_LLAMA, UNQUANTIZED, last_logits, relative_error, validate
from recent_families import write_recent

pytestmark = pytest.mark.download

TWO_KINDS = dict(layer_types=["sliding_attention", "full_attention"], sliding_window=4)
LONGROPE = dict(
    rope_type="longrope",
    type="longrope",
    rope_theta=1e4,
    short_factor=[1.5] * 16,
    long_factor=[4.0] * 16,
)
# This builder fails on Gemma 3 with transformers 5, and takes gpt-oss only as MXFP4.
CASES = [
    ("Llama", "cpu", {}, {}),
    ("Llama", "webgpu", {}, {"block_size": 64, "is_symmetric": False}),
    ("Llama", "cuda", {}, {"use_cuda_bf16": True}),
    ("Llama", "cpu", {}, {"use_qdq": True}),
    ("Llama", "cpu", {}, {"prune_lm_head": True}),
    ("Llama", "webgpu", {}, {"enable_webgpu_graph": True}),
    ("Phi3", "cpu", {"original_max_position_embeddings": 8, "rope_parameters": LONGROPE}, {}),
    ("Mistral", "cuda", {"sliding_window": 4}, {}),
    ("Qwen2", "dml", {"tie_word_embeddings": True}, {}),
    ("Qwen3", "cuda", {"head_dim": 64}, {}),
    ("Phi3", "cpu", {"original_max_position_embeddings": 256}, {}),
    ("Gemma2", "cuda", {"head_dim": 64}, {}),
    ("Granite", "dml", {"residual_multiplier": 0.22, "logits_scaling": 2.0}, {}),
    ("Olmo", "cpu", {}, {}),
    ("Gemma4Unified", "cpu", {"head_dim": 32, "global_head_dim": 64, "num_global_key_value_heads": 1, "attention_k_eq_v": True, **TWO_KINDS}, {}),
]  # fmt: skip


def use_builders_packages():
    sys.path.insert(0, str(ROOT / ".dev/builder"))


@pytest.fixture(scope="module")
def apart():
    """Calls a function where transformers is the builder's. One process serves all the tests,
    since each would spend most of its time importing torch."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, use_builders_packages) as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()


def export_with_builder(family, provider, config, options, folder):
    import torch
    import transformers

    torch.manual_seed(0)
    kind = getattr(transformers, f"{family}Config")
    if family == "Gemma4Unified":
        model = transformers.Gemma4UnifiedForConditionalGeneration(kind(text_config=SIZES | config))
    else:
        model = transformers.AutoModelForCausalLM.from_config(kind(**SIZES | config))
    model.save_pretrained(folder / "checkpoint")
    return run_builder(provider, options, folder)


def export_recent(name, folder):
    write_recent(name, folder / "checkpoint")
    return run_builder("cpu", {"exclude_embeds": False, "accuracy_level": 1}, folder)


def run_builder(provider, options, folder):
    for file in TINY_LLAMA.glob("tokenizer*"):
        shutil.copy(file, folder / "checkpoint")
    folders = ["-i", folder / "checkpoint", "-o", folder / "export", "-c", folder / "cache"]
    extra = [f"{key}={str(value).lower()}" for key, value in {"hf_token": False, **options}.items()]
    command = [
        "builder",
        "-p",
        "int4",
        "-e",
        provider,
        *map(str, folders),
        "--extra_options",
        *extra,
    ]
    with mock.patch("sys.argv", command):
        runpy.run_module("onnxruntime_genai.models.builder", run_name="__main__")
    return folder / "export"


@pytest.mark.parametrize(("family", "provider", "config", "options"), CASES)
def test_family(apart, build, tmp_path, family, provider, config, options):
    source = apart(export_with_builder, family, provider, config, options, tmp_path)
    for strategy in ("hybrid", "npu"):
        bundle = build(source, "--strategy", strategy)
        assert bundle.report["offload"]["matmul_weight_percent"] == 100
        # GQO has no soft cap.
        assert bundle.operators.get("GQO", 0) == (0 if family == "Gemma2" else 2)
        validate(bundle, source)


# By model_type, with the operator that only the newest ONNX Runtime has.
@pytest.mark.parametrize(
    ("name", "operator"),
    [
        ("lfm2", "CausalConvWithState"),
        ("qwen3_5_text with vision", "LinearAttention"),
        ("qwen3_vl_text", "MRotaryEmbedding"),
        ("hunyuan_v1_dense", "RotaryEmbedding"),
    ],
)
def test_recent_family(apart, build, tmp_path, name, operator):
    source = apart(export_recent, name, tmp_path)
    stock = build(source, *UNQUANTIZED)
    assert not stock.report["warnings"]
    assert operator in stock.report["operators"]["before"]
    # The newest ONNX Runtime runs the export as it is.
    assert relative_error(last_logits(source), last_logits(stock.folder)) < 1e-3
    bundle = build(source, "--strategy", "npu")
    assert bundle.report["offload"]["matmul_weight_percent"] > 90
    assert validate(bundle, source)["logits"]["tolerance"] < 0.25
