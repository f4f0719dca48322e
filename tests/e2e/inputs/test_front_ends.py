"""Checkpoints and GGUF files: what is refused, and what `inspect` says."""

import json
import resource
import struct

import numpy as np
import pytest
from helpers import (
    UNQUANTIZED,
    assert_fully_fused,
    contents,
    last_logits,
    npuc,
    relative_error,
    validate,
)
from tiny_files import as_gguf, seeded_tensors, write_checkpoint, write_safetensors, write_tiny_gguf

from bench.inputs import checkpoint
from scripts.gguf_writer import GgufTensor, write_gguf
from scripts.llama_shapes import Llama

NORM = "model.norm.weight"


def refusal(source):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))

    return npuc("compile", source, "--dry-run", exit_code=2, preexec_fn=cap_memory).stderr


def test_a_checkpoint_and_its_gguf_are_one_model(build, tmp_path):
    tensors = seeded_tensors(Llama(), "gguf")
    for name in [each for each in tensors if each.endswith(("attn_q.weight", "attn_k.weight"))]:
        tensors[name] = tensors[name].reshape(-1, 2, 16, 128).swapaxes(1, 2).reshape(-1, 128)
    source = write_checkpoint(tmp_path / "checkpoint")
    # Their tokenizers differ, and so would the tokens of a calibration.
    expected = build(source, "--no-calibrate")
    assert_fully_fused(expected)
    validate(expected, source)
    for version in (1, 2, 3):
        bundle = build(
            write_tiny_gguf(tmp_path / f"{version}.gguf", tensors=tensors, version=version),
            "--no-calibrate",
        )
        assert (bundle.folder / "model.bin").read_bytes() == (
            expected.folder / "model.bin"
        ).read_bytes()


@pytest.mark.parametrize(
    ("name", "export"),
    [("llama", "llama-dynamo-opset18-sdpa-fp32"), ("qwen2", "qwen2-dynamo-opset23-sdpa-fp32")],
)
def test_a_checkpoint_gives_what_pytorch_exported(shared, build, name, export):
    bundle = build(shared / "data/checkpoints" / name, *UNQUANTIZED)
    assert (
        relative_error(last_logits(shared / "data/exports" / export), last_logits(bundle.folder))
        < 1e-5
    )


def set_entry(**values):
    return lambda header: header[NORM].update(values)


BAD_CHECKPOINTS = [
    ({"config": {"model_type": "mamba"}}, 'model_type is "mamba"'),
    (
        {"config": {"architectures": ["LlamaForSequenceClassification"]}},
        "'score.weight' is missing",
    ),
    ({"config": {"hidden_act": "mish"}}, 'hidden_act is "mish"'),
    (
        {"config": {"rope_scaling": {"type": "novel", "factor": 2}}},
        'rope_scaling.type is "novel"',
    ),
    ({"config": {"rope_scaling": {"type": "linear"}}}, "rope_scaling.factor is missing"),
    ({"config": {"partial_rotary_factor": 0.5}}, "rotates whole heads"),
    ({"config": {"layer_types": ["linear_attention"] * 2}}, "layer_types is"),
    ({"config": {"use_bidirectional_attention": True}}, "no file says how it pools"),
    (
        {"config": {"quantization_config": {"quant_method": "hqq"}}},
        'quant_method is "hqq"',
    ),
    ({"config": {"quantization_config": {"quant_method": "gptq", "bits": 1}}}, "bits is 1"),
    (
        {"config": {"quantization_config": {"quant_method": "awq", "version": "gemv"}}},
        'version is "gemv"',
    ),
    ({"config": {"hidden_size": ...}}, "hidden_size is missing"),
    ({"config": {"hidden_size": "128"}}, "must be an integer"),
    ({"config": {"num_attention_heads": 0}}, "num_attention_heads is 0"),
    ({"config": {"num_key_value_heads": 3}}, "no multiple"),
    ({"config": {"num_hidden_layers": 2**24}}, "at most"),
    ({"config": {"num_hidden_layers": 1}}, "no use for the tensor 'model.layers.1."),
    (
        {"config": {"intermediate_size": 512}},
        "is [256,128], but the model's settings make it [512,128]",
    ),
    ({"config": {"attention_bias": True}}, "q_proj.bias' is missing"),
    ({"tensors": {"lm_head.weight": ...}}, "'lm_head.weight' is missing"),
    (
        {"tensors": {"model.layers.0.mlp.up_proj.bias": np.ones(256, np.float32)}},
        "no use for the tensor",
    ),
    ({"tensors": {NORM: np.ones(128, np.int32)}}, "is I32, not F32"),
    ({"edit": set_entry(shape=[2**40, 2**40])}, "does not fit its data_offsets"),
    ({"edit": set_entry(shape=[-128])}, "none of them negative"),
    ({"edit": set_entry(data_offsets=[2**62, 2**62 + 512])}, "beyond the file"),
    ({"edit": set_entry(data_offsets=[4, 516])}, "overlap"),
    ({"edit": set_entry(dtype="F7")}, "F7 is unknown"),
]


@pytest.mark.parametrize(
    ("options", "message"), BAD_CHECKPOINTS, ids=[each[1] for each in BAD_CHECKPOINTS]
)
def test_bad_checkpoint(tmp_path, options, message):
    assert message in refusal(write_checkpoint(tmp_path / "checkpoint", **options))


def test_leftovers_that_change_nothing_are_taken(tmp_path):
    leftovers = {
        "model.layers.0.self_attn.rotary_emb.inv_freq": np.ones(16, np.float32),
        "lm_head.bias": np.zeros(320, np.float32),
    }
    npuc("compile", write_checkpoint(tmp_path / "checkpoint", tensors=leftovers), "--dry-run")


def test_a_scaling_that_would_hide_the_rotations_base_is_refused(tmp_path):
    config = {
        "rope_parameters": {"rope_type": "default", "rope_theta": 123456.0},
        "rope_scaling": {"type": "linear", "factor": 4.0},
    }
    assert "ignore rope_parameters" in refusal(write_checkpoint(tmp_path / "checkpoint", config))


def test_a_pickle_is_refused(tmp_path):
    (tmp_path / "pytorch_model.bin").write_bytes(b"PK")
    for source in (tmp_path, tmp_path / "pytorch_model.bin"):
        assert "pytorch_model.bin is a pickle" in refusal(source)


@pytest.mark.parametrize(
    ("shard", "message"),
    [("../outside.safetensors", "not inside"), ("gone.safetensors", "gone.safetensors")],
)
def test_bad_shard_index(tmp_path, shard, message):
    folder = write_checkpoint(tmp_path / "checkpoint")
    (folder / "model.safetensors").unlink()
    write_safetensors(tmp_path / "outside.safetensors", seeded_tensors(Llama(), "checkpoint"))
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {NORM: shard}}))
    assert message in refusal(folder)


BAD_GGUFS = [
    ({"metadata": {"general.architecture": "rwkv6"}}, 'general.architecture is "rwkv6"'),
    ({"metadata": {"general.alignment": 48}}, "no power of 2"),
    ({"metadata": {"llama.expert_count": 8}}, "llama.expert_count is 8"),
    ({"metadata": {"llama.block_count": ...}}, "llama.block_count is missing"),
    ({"metadata": {"llama.rope.dimension_count": 33}}, "whole pairs"),
    (
        {"metadata": {"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "novel"}},
        'tokenizer.ggml.pre is "novel"',
    ),
    ({"metadata": {"tokenizer.ggml.scores": [0.0]}}, "a number for each token"),
    ({"metadata": {"split.count": 2}}, "one of 2 parts"),
    ({"tensors": {"blk.1.ffn_up.weight": ...}}, "'blk.1.ffn_up.weight' is missing"),
    ({"tensors": {"blk.2.ffn_up.weight": GgufTensor((8,))}}, "no use for the tensor"),
    ({"tensors": {"blk.1.ffn_down.weight": GgufTensor((128, 256), "IQ2_XS")}}, "is IQ2_XS"),
    ({"tensors": {"blk.1.ffn_up.weight": GgufTensor((256, 128), "Q4_K")}}, "impossible for Q4_K"),
    ({"version": 4}, "version 4"),
]


@pytest.mark.parametrize(("options", "message"), BAD_GGUFS, ids=[each[1] for each in BAD_GGUFS])
def test_bad_gguf(tmp_path, options, message):
    assert message in refusal(write_tiny_gguf(tmp_path / "bad.gguf", **options))


def test_a_file_cut_anywhere_is_called_truncated(tmp_path):
    for path in (
        write_tiny_gguf(tmp_path / "cut.gguf"),
        write_checkpoint(tmp_path / "cut") / "model.safetensors",
    ):
        whole = path.read_bytes()
        for size in (0, 3, 11, 30, 500, 2000, 9000, len(whole) // 2, len(whole) - 1):
            path.write_bytes(whole[:size])
            assert "truncated" in refusal(path)


@pytest.mark.parametrize("number", [2**21 + 1, 2**31, 2**63, 2**64 - 1])
def test_impossible_numbers_in_a_huge_file_allocate_nothing(tmp_path, number):
    path = write_tiny_gguf(tmp_path / "huge.gguf")
    whole = path.read_bytes()
    tokens, embedding = (
        whole.index(name) + len(name) for name in (b"tokenizer.ggml.tokens", b"token_embd.weight")
    )
    # The counts of tensors and keys, the length of a key and of a list, two dimensions and an offset.
    for place in (8, 16, 24, tokens + 8, embedding + 4, embedding + 12, embedding + 24):
        with path.open("wb") as file:
            file.write(
                whole[:place]
                + struct.pack("<Q", number if place < embedding + 24 else number | 1 << 40)
                + whole[place + 8 :]
            )
            file.truncate(1 << 34)
        assert "huge.gguf" in refusal(path)


def test_inspect_a_sparse_13b(tmp_path):
    llama = Llama(
        layers=40, hidden=5120, intermediate=13824, heads=40, kv_heads=40, vocab=32000, context=4096
    )
    tensors = {
        name: GgufTensor(shape, "Q6_K" if len(shape) == 2 else "F32")
        for (_, name), shape in llama.shapes().items()
    }
    path = write_gguf(tmp_path / "13b.gguf", llama.metadata(), tensors, version=2)
    text = npuc("inspect", path).stdout
    assert "363 tensors, 13.02 B parameters, 9.95 GiB, 6.56 bits per weight" in text
    assert "3200 MiB at 4096 tokens" in text
    result = json.loads(npuc("inspect", path, "--json", "--max-seq-len", 512).stdout)
    assert (result["weights"]["parameters"], result["weights"]["bytes"]) == (
        13_015_864_320,
        10_678_394_880,
    )
    assert (result["weights"]["by_type"]["F32"]["tensors"], result["kv_cache"]["bytes"]) == (
        81,
        400 << 20,
    )


def test_inspect_takes_what_compile_does_not(tmp_path):
    gguf = write_gguf(
        tmp_path / "other.gguf",
        {"general.architecture": "rwkv6"},
        as_gguf({"w": GgufTensor((2, 256), "Q2_K")}),
    )
    assert "512 parameters" in npuc("inspect", gguf).stdout
    result = json.loads(
        npuc(
            "inspect", write_checkpoint(tmp_path / "other", {"model_type": "olmo"}), "--json"
        ).stdout
    )
    assert (
        result["architecture"]["name"],
        result["architecture"]["layers"],
        len(result["tensors"]),
    ) == ("olmo", 2, 21)


def test_the_bytes_do_not_depend_on_the_threads(build, tmp_path):
    """Large enough for several shards and bands."""
    source = checkpoint(
        Llama(layers=2, hidden=512, intermediate=2048, vocab=20000), tmp_path / "checkpoint"
    )
    first, *others = (contents(build(source, "--threads", count).folder) for count in (1, 2, 8))
    assert all(each == first for each in others)
