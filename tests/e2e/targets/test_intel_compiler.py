"""Intel's own NPU compiler, from the Windows wheel, under Wine: ./dev test -m intel_compiler"""

import os
import subprocess

import hub
import intel_plugins
import pytest
from helpers import ROOT
from recent_families import FULL, LINEAR, SLIDING, write_recent
from test_checkpoints import CASES, seeded
from tiny_files import write_tiny_gguf

from scripts.llama_shapes import Llama

pytestmark = pytest.mark.intel_compiler

FOLDER = ROOT / ".dev/intel-compiler"
# Lunar Lake and Panther Lake. Meteor Lake, 3720, fails on shapes as small as these.
PLATFORMS = ["4000", "5010"]
# The plugin needs 5 layers to find its repeated blocks.
LAYERS = 6


def assert_compiles(bundle, platform):
    wine = dict(
        WINEPREFIX=FOLDER / "wine",
        WINEDEBUG="-all",
        WINEDLLOVERRIDES="mscoree,mshtml=;ucrtbase=n,b",
    )
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    command = [
        "wine",
        FOLDER / "python/python.exe",
        intel_plugins.__file__,
        bundle.folder,
        platform,
    ]
    result = subprocess.run(
        command, env=environment | wine, input="", capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0 and "accepted" in result.stdout, result.stderr


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("name", CASES)
def test_family(build, tmp_path, name, platform):
    family, options = CASES[name]
    if "layer_types" in options:
        options = options | dict(layer_types=options["layer_types"] * (LAYERS // 2))
    seeded(family, options | dict(num_hidden_layers=LAYERS)).save_pretrained(
        tmp_path / "checkpoint"
    )
    assert_compiles(build(tmp_path / "checkpoint", "--target", "openvino"), platform)


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("name", ["ministral3", "smollm3", "hunyuan_v1_dense", "olmo2", "glm4"])
def test_recent_family(build, tmp_path, name, platform):
    pattern = {"no_rope_layers": [1, 1, 0] * 2} if name == "smollm3" else {}
    write_recent(name, tmp_path / "checkpoint", num_hidden_layers=LAYERS, **pattern)
    assert_compiles(build(tmp_path / "checkpoint", "--target", "openvino"), platform)


MIXERS = {
    "qwen3_5_text": dict(layer_types=[LINEAR, FULL] * 3),
    "lfm2": dict(full_attn_idxs=[1, 3, 5]),
    "granitemoehybrid with Mamba": dict(layer_types=["mamba", "attention"] * 3),
    "gemma4_text": dict(layer_types=[SLIDING, FULL] * 3),
    "qwen3_moe": {},
    "gpt_oss": {},
    "gemma4_text with experts": dict(layer_types=[SLIDING, FULL] * 3),
}


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("name", MIXERS)
def test_hybrid(build, tmp_path, name, platform):
    write_recent(name, tmp_path / "checkpoint", num_hidden_layers=LAYERS, **MIXERS[name])
    assert_compiles(build(tmp_path / "checkpoint", "--target", "openvino"), platform)


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--channel-wise --embedding int8",
        "--embedding int4 --keep-float lm_head",
        "--embedding int8 --keep-int8 lm_head|o_proj",
    ],
)
def test_a_plain_export(build, plain, flags, platform):
    assert_compiles(build(plain(layers=LAYERS), "--target", "openvino", *flags.split()), platform)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_blocks_that_came_quantized(build, export, platform):
    source = export(
        layers=LAYERS,
        zero_points=False,
        hidden=80,
        intermediate=100,
        attention="packed",
        interleaved=True,
        rotary_dim=16,
    )
    assert_compiles(build(source, "--target", "openvino"), platform)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_gguf_file(build, tmp_path, platform):
    assert_compiles(
        build(
            write_tiny_gguf(tmp_path / "model.gguf", llama=Llama(layers=LAYERS)),
            "--target",
            "openvino",
        ),
        platform,
    )


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(
    "name", ["sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"]
)
def test_an_encoder(build, name, platform):
    source = hub.snapshot(name, ("*.json", "model.safetensors"))
    assert_compiles(build(source, "--target", "openvino"), platform)
