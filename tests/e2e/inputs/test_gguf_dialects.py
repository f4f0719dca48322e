"""What llama.cpp's and Ollama's converters write beyond the usual keys and types."""

import numpy as np
import pytest
from helpers import UNQUANTIZED, last_logits, relative_error
from ml_dtypes import float4_e2m1fn, float8_e4m3fn
from test_llama_cpp import FAMILIES, YARN, write_family
from tiny_files import write_tiny_gguf

from scripts.gguf_writer import GgufTensor
from scripts.llama_shapes import Llama

# By family of test_llama_cpp.py: Ollama's keys, with ... for one that it lacks, and its tensor names.
OLLAMA = {
    "gpt-oss": (
        {"rope.scaling.type": ..., "expert_feed_forward_length": ..., "feed_forward_length": ...},
        {"attn_output.": "attn_out.", "attn_sinks.weight": "attn_sinks", "post_attention_norm": "ffn_norm"},
    ),
    "mistral3": (
        {
            "rope.scaling.yarn_log_multiplier": ..., "attention.temperature_scale": ..., "rope.scaling.beta_fast": 0.0,
            "rope.scaling.mscale_all_dim": 0.5, "rope.scaling.mscale": 1.0, "rope.scaling_beta": 0.3, "image_token_index": 10,
        },
        {},
    ),
    "qwen35": (
        {"attention.head_count_kv": [0, 2], "ssm.v_head_reordered": True, "rope.mrope_interleaved": True},
        {"ssm_dt.bias": "ssm_dt"},
    ),
    "lfm2": ({"feed_forward_length": 768}, {"token_embd_norm": "output_norm"}),
    "qwen3moe": ({"expert_feed_forward_length": ..., "norm_top_k_prob": True, "rope.scaling.type": ""}, {}),
    "llama3": ({"attention.head_dim": 64, "rope.dimension_count": 80}, {}),
    "hunyuan": ({"expert_count": 1}, {}),
}  # fmt: skip


@pytest.fixture
def assert_same(build):
    def compare(first, second):
        expected, actual = (build(each, *UNQUANTIZED) for each in (first, second))
        assert relative_error(last_logits(expected.folder), last_logits(actual.folder)) < 1e-5
        assert not any("does not know" in each for each in actual.report["warnings"])

    return compare


@pytest.mark.parametrize("name", OLLAMA)
def test_another_dialect_is_the_same_model(assert_same, tmp_path, name):
    (architecture, options), (keys, renames) = FAMILIES[name], OLLAMA[name]
    usual = write_family(tmp_path / "usual.gguf", architecture, **options)
    options = options | {"keys": options.get("keys", {}) | keys, "renames": renames}
    own = architecture.replace("gpt-oss", "gptoss")
    assert_same(usual, write_family(tmp_path / "own.gguf", own, **options))


SCALE = 1 + 0.1 * np.log(YARN["rope.scaling.factor"])


# attn_factor multiplies YaRN's scale. yarn_attn_factor replaces it, unless it is there to cancel it.
@pytest.mark.parametrize(("stated", "factor"), [(1.5, 1.5 / SCALE), (1 / SCALE, 1)])
def test_yarns_attention_factor(assert_same, tmp_path, stated, factor):
    own = {"rope.scaling.yarn_attn_factor": float(stated), "rope.scaling.yarn_ext_factor": 1.0}
    assert_same(
        write_family(
            tmp_path / "a.gguf", "llama", YARN | {"rope.scaling.attn_factor": float(factor)}
        ),
        write_family(tmp_path / "b.gguf", "llama", YARN | own),
    )


def test_nvfp4_and_its_factor(assert_same, tmp_path):
    random, shape, name = (
        np.random.default_rng(0),
        (Llama.intermediate, Llama.hidden),
        "blk.0.ffn_up",
    )
    codes = np.uint8(random.integers(0, 16, (np.prod(shape) // 64, 4, 2, 8)))
    scales = random.uniform(1, 9, (len(codes), 4)).astype(float8_e4m3fn)
    values = np.float32(codes.view(float4_e2m1fn)) * np.float32(scales)[..., None, None] / 256
    pairs = (codes[:, :, 0] | codes[:, :, 1] << 4).reshape(-1, 32)
    stored = {
        f"{name}.weight": GgufTensor(
            shape, "NVFP4", np.hstack([scales.view(np.uint8), pairs]).tobytes()
        ),
        f"{name}.scale": np.float32([1 / 256]),
        f"{name}.input_scale": np.float32([3]),
    }
    assert_same(
        write_tiny_gguf(tmp_path / "a.gguf", tensors={f"{name}.weight": values.reshape(shape)}),
        write_tiny_gguf(tmp_path / "b.gguf", tensors=stored),
    )
