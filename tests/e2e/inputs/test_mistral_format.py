"""Mistral's own format, against the same model as transformers saves it."""

import json
import re

import numpy as np
import pytest
from helpers import UNQUANTIZED, last_logits, refused, relative_error
from ml_dtypes import float8_e4m3fn
from tiny_files import seeded_array, seeded_tensors, write_checkpoint, write_safetensors

from scripts.llama_shapes import Llama

PARAMS = dict(
    dim=128, n_layers=2, hidden_dim=256, n_heads=4, n_kv_heads=2, norm_eps=1e-5, vocab_size=320, rope_theta=500.0,
    q_lora_rank=None,
)  # fmt: skip
CONFIG = dict(model_type="mistral", sliding_window=None, rope_theta=500.0)
NAMES = {
    r"^model\.": "", "embed_tokens": "tok_embeddings", "lm_head": "output", "input_layernorm": "attention_norm",
    "post_attention_layernorm": "ffn_norm", r"self_attn\.(.)_proj": r"attention.w\1", "mlp|block_sparse_moe": "feed_forward",
    "gate_proj": "w1", "down_proj": "w2", "up_proj": "w3",
}  # fmt: skip
ORIGINAL = dict(original_max_position_embeddings=4)
# What params.json says, and the same in config.json.
SETTINGS = {
    "plain": ({}, {}),
    "windows": (
        dict(sliding_window=[None, 3]),
        dict(sliding_window=3, layer_types=["full_attention", "sliding_attention"]),
    ),
    "ministral 3": (
        dict(yarn=ORIGINAL | dict(factor=16, beta=32, alpha=1, apply_scale=False), llama_4_scaling=ORIGINAL | dict(beta=0.3)),
        dict(model_type="ministral3", head_dim=32, rope_parameters=ORIGINAL | dict(rope_type="yarn", factor=16, mscale=1, mscale_all_dim=1, llama_4_scaling_beta=0.3)),
    ),
}  # fmt: skip


def as_mistrals(tensors):
    own = {}
    for name, array in tensors.items():
        if re.search("[qk]_proj", name):
            array = array.reshape(-1, 2, 16, 128).swapaxes(1, 2).reshape(-1, 128)
        for pattern, replacement in NAMES.items():
            name = re.sub(pattern, replacement, name)
        own[name] = array
    return own


def write_own(folder, params=(), tensors=None):
    folder.mkdir()
    (folder / "params.json").write_text(json.dumps(PARAMS | dict(params)))
    tensors = tensors or as_mistrals(seeded_tensors(Llama(), "checkpoint"))
    write_safetensors(folder / "consolidated.safetensors", tensors)
    return folder


@pytest.fixture
def assert_same(build, tmp_path):
    def compare(source, config=(), tensors=()):
        twin = write_checkpoint(tmp_path / "twin", CONFIG | dict(config), tensors)
        expected, actual = (
            build(each, *UNQUANTIZED, "--max-seq-len", 16) for each in (twin, source)
        )
        assert relative_error(last_logits(expected.folder), last_logits(actual.folder)) < 1e-5
        assert not any("does not know" in each for each in actual.report["warnings"])

    return compare


@pytest.mark.parametrize("name", SETTINGS)
def test_settings(assert_same, tmp_path, name):
    params, config = SETTINGS[name]
    assert_same(write_own(tmp_path / "own", params), config)


def test_config_json_serves_in_place_of_params(assert_same, tmp_path):
    source = write_own(tmp_path / "own")
    (source / "params.json").unlink()
    (source / "config.json").write_text(json.dumps(Llama().config() | CONFIG))
    assert_same(source)


def test_shards_in_fp8_with_a_vision_encoder(assert_same, tmp_path):
    floats = seeded_tensors(Llama(), "checkpoint")
    for name in [each for each in floats if "_proj" in each]:
        floats[name] = np.float32((floats[name] * 512).astype(float8_e4m3fn)) / 512
    own = as_mistrals(floats)
    scales = {"vision_encoder.ln_pre.weight": np.ones(8, np.float32)}
    for name in [each for each in own if re.search(r"\.w.\.", each)]:
        own[name] = (own[name] * 512).astype(float8_e4m3fn)
        scales[name.replace("weight", "qscale_weight")] = np.float32(1 / 512)
        scales[name.replace("weight", "qscale_act")] = np.float32(3)
    params = dict(quantization=dict(qformat_weight="fp8_e4m3"), vision_encoder=dict(hidden_size=8))
    source = write_own(tmp_path / "own", params, own)
    first, second = (f"consolidated-0000{part}-of-00002.safetensors" for part in (1, 2))
    (source / "consolidated.safetensors").rename(source / first)
    write_safetensors(source / second, scales)
    index = {"weight_map": dict.fromkeys(own, first) | dict.fromkeys(scales, second)}
    (source / "consolidated.safetensors.index.json").write_text(json.dumps(index))
    assert_same(source, tensors=floats)


def test_experts(assert_same, tmp_path):
    random, dense = np.random.default_rng(1), seeded_tensors(Llama(), "checkpoint")
    tensors = {name: each for name, each in dense.items() if ".mlp." not in name}
    for moe in (f"model.layers.{layer}.block_sparse_moe" for layer in range(2)):
        tensors[f"{moe}.gate.weight"] = seeded_array(random, (3, 128))
        for expert in range(3):
            for part, shape in dict(w1=(256, 128), w2=(128, 256), w3=(256, 128)).items():
                tensors[f"{moe}.experts.{expert}.{part}.weight"] = seeded_array(random, shape)
    params = dict(moe=dict(num_experts=3, num_experts_per_tok=2))
    source = write_own(tmp_path / "own", params, as_mistrals(tensors))
    config = dict(model_type="mixtral", num_local_experts=3)
    assert_same(source, config, dict.fromkeys(dense, ...) | tensors)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (dict(dim=None), "params.json: dim is null"),
        (dict(n_kv_heads=3), "params.json: its 4 heads"),
        (dict(qk_nope_head_dim=64), "no latent attention"),
        (dict(sliding_window=[3, 4]), "only one size of window"),
        (dict(moe=dict(num_shared_experts=1)), "moe.num_shared_experts is 1"),
    ],
)
def test_what_cannot_work_is_named(tmp_path, params, message):
    assert message in refused(write_own(tmp_path / "own", params), tmp_path / "out")
