"""GGUF files, quantized and judged by llama.cpp."""

import dataclasses
import json
import re
import subprocess
from pydoc_data.topics import topics

import numpy as np
import onnx
import pytest
from helpers import ROOT, UNQUANTIZED, answer, assert_fully_fused, layers_of, validate
from tiny_files import (
    BYTE_TOKENS,
    as_gguf,
    seeded_array,
    seeded_tensors,
    without_ellipses,
    write_tiny_gguf,
)

from scripts.decoding import Decoding
from scripts.gguf_writer import write_gguf
from scripts.llama_shapes import Llama

pytestmark = pytest.mark.download

TEXT = "Héllo wörld, it's 12345.678 o'clock!  Naïve café 🙂👍🏽 日本語\n\n\tfor x in range(1000): WE'LL useCamelCase"
# Its rows are whole blocks of the K types.
TINY = Llama(hidden=256, intermediate=512)


def llama_cpp(tool, *arguments):
    command = [ROOT / f".dev/llama-cpp/bin/llama-{tool}", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout


def quantize(source, kind, *flags):
    result = source.with_name(f"{source.stem}-{kind}.gguf")
    llama_cpp("quantize", *flags, source, result, kind)
    return result


def round_gelu_as_llama_cpp(bundle):
    """llama.cpp looks Gelu up in a table, from fp16 to fp16. Gemma 4's unscaled attention
    magnifies that rounding, which is no part of what the file means."""

    def through_fp16(source, result):
        half = f"{source}/fp16"
        return [
            onnx.helper.make_node("Cast", [source], [half], to=onnx.TensorProto.FLOAT16),
            onnx.helper.make_node("Cast", [half], [result], to=onnx.TensorProto.FLOAT),
        ]

    def round_in(nodes):
        for node in list(nodes):
            for body in (each.g for each in node.attribute if each.HasField("g")):
                round_in(body.node)
            if node.op_type.endswith("Gelu"):
                (source,), (result,) = node.input, node.output
                node.input[0], node.output[0] = f"{source}/rounded", f"{result}/exact"
                place = list(nodes).index(node)
                for each in reversed(through_fp16(node.output[0], result)):
                    nodes.insert(place + 1, each)
                for each in reversed(through_fp16(source, node.input[0])):
                    nodes.insert(place, each)

    round_in(bundle.model.graph.node)
    onnx.save(bundle.model, bundle.model_file)
    return bundle


def error_from_llama_cpp(source, build, prompt="hello world"):
    """llama.cpp also quantizes activations, unless the weights are expanded first."""
    expanded = quantize(source, "F32", "--allow-requantize")
    exact = ["-ngl", 0, "-c", 128, "-fa", "off", "-ctk", "f32", "-ctv", "f32", "--no-repack"]
    llama_cpp(
        "debug",
        "-m",
        expanded,
        "-p",
        prompt,
        "--save-logits",
        "--logits-output-dir",
        source.parent,
        *exact,
    )
    expanded.unlink()
    expected = np.fromfile(source.parent / f"llamacpp-{expanded.stem}.bin", np.float32)
    tokens = np.fromfile(source.parent / f"llamacpp-{expanded.stem}-tokens.bin", np.int32).astype(
        np.int64
    )[None]
    assert tokens.size > 6
    decoding = Decoding(round_gelu_as_llama_cpp(build(source, *UNQUANTIZED)).folder)
    decoding.step(tokens[:, :-1])
    return np.abs(decoding.step(tokens[:, -1:])[0, -1] - expected).max() / np.abs(expected).max()


def write_family(path, architecture, keys=(), more=(), without=(), layers=2, renames=()):
    random, llama = np.random.default_rng(1), dataclasses.replace(TINY, layers=layers)
    tensors = {
        name: each
        for name, each in seeded_tensors(llama, "gguf").items()
        if not f"^{name}".endswith(tuple(without))
    }
    for name, shape in dict(more).items():
        for each in sorted({name.replace("N", str(layer)) for layer in range(layers)}):
            # The delta rule's state must decay.
            tensors[each] = seeded_array(random, shape)
            if each.endswith("ssm_a"):
                tensors[each] = -0.2 * abs(tensors[each])
            # llama.cpp has no epsilon under the root of a key's norm, which shows in small keys.
            if each.endswith("ssm_conv1d.weight") and "qwen" in architecture:
                tensors[each] *= 4
    for old, new in dict(renames).items():
        tensors = {name.replace(old, new): each for name, each in tensors.items()}
    own = {f"{architecture}.{key}": value for key, value in dict(keys).items()}
    metadata = without_ellipses(llama.metadata(architecture) | own | BYTE_TOKENS)
    return write_gguf(path, metadata, as_gguf(tensors))


HEAD_NORMS = {"blk.N.attn_q_norm.weight": (64,), "blk.N.attn_k_norm.weight": (64,)}
POST_NORMS = {"blk.N.post_attention_norm.weight": (256,), "blk.N.post_ffw_norm.weight": (256,)}
BIASES = {"blk.N.attn_q.bias": (256,), "blk.N.attn_k.bias": (128,), "blk.N.attn_v.bias": (128,)}
PACKED = dict(
    more={"blk.N.attn_qkv.weight": (512, 256), "blk.N.ffn_up.weight": (1024, 256)},
    without=["_q.weight", "_k.weight", "_v.weight", "gate.weight"],
)
YARN = {
    "rope.scaling.type": "yarn",
    "rope.scaling.factor": 4.0,
    "rope.scaling.original_context_length": 64,
}
MLP = ["ffn_gate.weight", "ffn_up.weight", "ffn_down.weight"]
EXPERT_KEYS = {"expert_count": 4, "expert_used_count": 2, "expert_feed_forward_length": 64}
EXPERTS = {
    "blk.N.ffn_gate_inp.weight": (4, 256),
    "blk.N.ffn_gate_exps.weight": (4, 64, 256),
    "blk.N.ffn_up_exps.weight": (4, 64, 256),
    "blk.N.ffn_down_exps.weight": (4, 256, 64),
}
GPT_OSS = {
    "blk.N.post_attention_norm.weight": (256,), "blk.N.attn_output.bias": (256,), "blk.N.attn_sinks.weight": (4,), "blk.N.ffn_gate_inp.bias": (4,),
    "blk.N.ffn_gate_exps.bias": (4, 64), "blk.N.ffn_up_exps.bias": (4, 64), "blk.N.ffn_down_exps.bias": (4, 256),
}  # fmt: skip
# Layers 0 and 2 have the window and smaller heads. Layers 2 and 3 share.
GEMMA4 = dict(
    layers=4,
    keys={
        "attention.sliding_window": 4, "attention.sliding_window_pattern": [True, False] * 2, "attention.shared_kv_layers": 2,
        "attention.key_length": 64, "attention.value_length": 64, "attention.key_length_swa": 32, "attention.value_length_swa": 32,
        "rope.dimension_count": 64, "rope.dimension_count_swa": 32, "rope.freq_base": 1e6, "rope.freq_base_swa": 1e4,
        "embedding_length_per_layer_input": 32, "final_logit_softcapping": 3.0, "feed_forward_length": [512, 512, 512, 256],
    },
    more=POST_NORMS | HEAD_NORMS | {
        "rope_freqs.weight": (32,), "per_layer_token_embd.weight": (320, 128), "per_layer_model_proj.weight": (128, 256), "per_layer_proj_norm.weight": (32,),
        "blk.N.inp_gate.weight": (32, 256), "blk.N.proj.weight": (256, 32), "blk.N.post_norm.weight": (256,), "blk.N.layer_output_scale.weight": (1,),
        "blk.3.ffn_gate.weight": (256, 256), "blk.3.ffn_up.weight": (256, 256), "blk.3.ffn_down.weight": (256, 256),
    } | {
        f"blk.{layer}.attn_{name}.weight": shape
        for layer in (0, 2)
        for name, shape in dict(q=(128, 256), k=(64, 256), v=(64, 256), output=(256, 128), q_norm=(32,), k_norm=(32,)).items()
    },
    without=["^output.weight"],
)  # fmt: skip
FIRST_ATTENTION = [f"blk.0.attn_{name}.weight" for name in ("q", "k", "v", "output")]
SECOND_NORMS = {name.replace("N", "1"): shape for name, shape in HEAD_NORMS.items()}
QWEN35 = dict(
    keys={
        "full_attention_interval": 2, "ssm.conv_kernel": 4, "ssm.state_size": 32, "ssm.group_count": 2, "ssm.time_step_rank": 4, "ssm.inner_size": 128,
        "rope.dimension_count": 16, "rope.dimension_sections": [3, 3, 2, 0],
    },
    more=SECOND_NORMS | {
        "blk.N.post_attention_norm.weight": (256,), "blk.1.attn_q.weight": (512, 256), "blk.0.attn_qkv.weight": (256, 256), "blk.0.attn_gate.weight": (128, 256),
        "blk.0.ssm_conv1d.weight": (256, 4), "blk.0.ssm_dt.bias": (4,), "blk.0.ssm_a": (4,), "blk.0.ssm_beta.weight": (4, 256), "blk.0.ssm_alpha.weight": (4, 256),
        "blk.0.ssm_norm.weight": (32,), "blk.0.ssm_out.weight": (256, 128),
    },
    without=[*FIRST_ATTENTION, "ffn_norm.weight"],
)  # fmt: skip
LFM2 = dict(
    keys={"attention.head_count_kv": [0, 2], "shortconv.l_cache": 3},
    more=SECOND_NORMS | {"token_embd_norm.weight": (256,), "blk.0.shortconv.conv.weight": (256, 3), "blk.0.shortconv.in_proj.weight": (768, 256), "blk.0.shortconv.out_proj.weight": (256, 256)},
    without=[*FIRST_ATTENTION, "output_norm.weight", "^output.weight"],
)  # fmt: skip
SHARED_EXPERT = {"blk.N.ffn_gate_shexp.weight": (96, 256), "blk.N.ffn_up_shexp.weight": (96, 256), "blk.N.ffn_down_shexp.weight": (256, 96)}  # fmt: skip
SHARED_KEYS = EXPERT_KEYS | {"expert_shared_feed_forward_length": 96}
MAMBA_KEYS = {"ssm.conv_kernel": 4, "ssm.state_size": 16, "ssm.group_count": 2, "ssm.time_step_rank": 8, "ssm.inner_size": 512}  # fmt: skip
MAMBA = {
    "blk.0.ssm_in.weight": (1096, 256), "blk.0.ssm_conv1d.weight": (576, 4), "blk.0.ssm_conv1d.bias": (576,), "blk.0.ssm_dt.bias": (8,),
    "blk.0.ssm_a": (8, 1), "blk.0.ssm_d": (8, 1), "blk.0.ssm_norm.weight": (2, 256), "blk.0.ssm_out.weight": (256, 512),
}  # fmt: skip
GRANITE_MAMBA = dict(
    keys=MAMBA_KEYS | {"attention.head_count_kv": [0, 2], "logit_scale": 2.0, "attention.scale": 0.05, "residual_scale": 0.5, "rope.scaling.finetuned": False},
    more=MAMBA,
    without=FIRST_ATTENTION,
)  # fmt: skip


def in_layer(layer, tensors):
    return {name.replace("N", str(layer)): shape for name, shape in tensors.items()}


def extended(family, keys=(), more=(), without=()):
    return family | dict(
        keys=family["keys"] | dict(keys),
        more=family["more"] | dict(more),
        without=[*family["without"], *without],
    )


# Mamba, attention, and an MLP with no gate.
NEMOTRON = dict(
    layers=3,
    keys=MAMBA_KEYS | {"attention.head_count_kv": [0, 2, 0], "feed_forward_length": [0, 0, 512]},
    more=MAMBA,
    without=[*FIRST_ATTENTION, *(name.replace("0", "2") for name in FIRST_ATTENTION), "ffn_gate.weight", "ffn_norm.weight", *(f"blk.{layer}.{name}" for layer in (0, 1) for name in MLP)],
)  # fmt: skip
UNGATED_EXPERTS = {name: shape for name, shape in (EXPERTS | SHARED_EXPERT).items() if "gate_inp" in name or "gate" not in name}  # fmt: skip
CHOICE_BIAS = {"blk.N.exp_probs_b.bias": (4,)}
GEMMA4_EXPERTS = {
    "blk.N.ffn_gate_inp.weight": (4, 256), "blk.N.ffn_gate_inp.scale": (256,), "blk.N.ffn_gate_up_exps.weight": (4, 128, 256), "blk.N.ffn_down_exps.weight": (4, 256, 64),
    "blk.N.ffn_down_exps.scale": (4,), "blk.N.pre_ffw_norm_2.weight": (256,), "blk.N.post_ffw_norm_1.weight": (256,), "blk.N.post_ffw_norm_2.weight": (256,),
}  # fmt: skip
FAMILIES = {
    "llama3": ("llama", dict(keys={"rope.freq_base": 5e5}, more={"rope_freqs.weight": (32,), **BIASES})),
    "linear": ("llama", dict(keys={"rope.scaling.type": "linear", "rope.scaling.factor": 4.0})),
    "qwen2": ("qwen2", dict(keys={"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0, "rope.scaling.original_context_length": 64}, more=BIASES)),
    "qwen3": ("qwen3", dict(more=HEAD_NORMS)),
    "phi3": ("phi3", dict(keys={"rope.dimension_count": 32, "attention.sliding_window": 4}, **PACKED)),
    "longrope": ("phi3", dict(keys={"rope.scaling.original_context_length": 8, "rope.scaling.attn_factor": 1.2}, without=PACKED["without"],
                              more=PACKED["more"] | {"rope_factors_long.weight": (32,), "rope_factors_short.weight": (32,)})),
    "gemma": ("gemma", dict(without=["^output.weight"])),
    "gemma2": ("gemma2", dict(keys={"attention.sliding_window": 4, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}, more=POST_NORMS, without=["^output.weight"])),
    "gemma3": ("gemma3", dict(keys={"attention.sliding_window": 4, "rope.freq_base": 1e6 , "attention.sliding_window_pattern": 2}, more=POST_NORMS | HEAD_NORMS, without=["^output.weight"])),
    "granite": ("granite", dict(keys={"embedding_scale": 12.0, "residual_scale": 0.22, "logit_scale": 2.0, "attention.scale": 0.05})),
    "mistral3": ("mistral3", dict(keys=YARN | {"rope.scaling.original_context_length": 8, "rope.scaling.yarn_log_multiplier": 0.5, "attention.temperature_scale": 0.3})),
    "smollm3": ("smollm3", dict(layers=4)),
    "hunyuan": ("hunyuan-dense", dict(more=HEAD_NORMS)),
    "olmo2": ("olmo2", dict(more=POST_NORMS | {"blk.N.attn_q_norm.weight": (256,), "blk.N.attn_k_norm.weight": (128,)}, without=["attn_norm.weight", "ffn_norm.weight"])),
    "glm4": ("glm4", dict(keys={"rope.dimension_count": 32}, more=POST_NORMS | BIASES | {"blk.N.ffn_up.weight": (1024, 256)}, without=["gate.weight"])),
    "granite4": ("granite", dict(keys={"logit_scale": 2.0, "attention.scale": 0.05, "rope.scaling.finetuned": False})),
    "qwen3moe": ("qwen3moe", dict(keys=EXPERT_KEYS, more=HEAD_NORMS | EXPERTS, without=MLP)),
    "gpt-oss": ("gpt-oss", dict(keys=EXPERT_KEYS | YARN | {"attention.sliding_window": 4}, more=EXPERTS | BIASES | GPT_OSS, without=[*MLP, "ffn_norm.weight"])),
    "gemma4": ("gemma4", GEMMA4),
    "qwen35": ("qwen35", QWEN35),
    "lfm2": ("lfm2", LFM2),
    "gemma4 with experts": ("gemma4", extended(GEMMA4, EXPERT_KEYS, GEMMA4_EXPERTS)),
    "qwen35moe": ("qwen35moe", extended(QWEN35, SHARED_KEYS, EXPERTS | SHARED_EXPERT | {"blk.N.ffn_gate_inp_shexp.weight": (256,)}, MLP)),
    "lfm2moe": ("lfm2moe", extended(LFM2, EXPERT_KEYS | {"leading_dense_block_count": 1, "expert_gating_func": 2}, in_layer(1, EXPERTS | CHOICE_BIAS), [f"blk.1.{name}" for name in MLP])),
    "granitehybrid": ("granitehybrid", GRANITE_MAMBA),
    "granitehybrid with experts": ("granitehybrid", extended(GRANITE_MAMBA, {"feed_forward_length": 64, "expert_count": 4, "expert_used_count": 2, "expert_shared_feed_forward_length": 96}, EXPERTS | SHARED_EXPERT, MLP)),
    "nemotron_h": ("nemotron_h", NEMOTRON),
    "nemotron_h_moe": ("nemotron_h_moe", extended(NEMOTRON, SHARED_KEYS | {"expert_weights_norm": True, "expert_weights_scale": 2.5}, in_layer(2, UNGATED_EXPERTS | CHOICE_BIAS), MLP)),
    "qwen3vl": ("qwen3vl", dict(keys={"rope.dimension_sections": [11, 11, 10, 0], "n_deepstack_layers": 0}, more=HEAD_NORMS)),
}  # fmt: skip


@pytest.mark.parametrize("name", FAMILIES)
def test_family(build, tmp_path, name):
    architecture, options = FAMILIES[name]
    source = quantize(
        write_family(tmp_path / "tiny.gguf", architecture, **options), "Q4_0", "--pure"
    )
    # An input near a tie may round to the next entry of Gelu's table. With the long prompt, both
    # take LongRoPE's long factors.
    assert error_from_llama_cpp(source, build) < (1e-3 if "gemma" in name else 1e-5)
    # Only the npu strategy has a kernel for experts.
    experts = ["--strategy", "npu", "--attributes", "pack_bias=true"]
    bundle = build(source, *(experts if "expert_count" in options.get("keys", ()) else []))
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    # llama.cpp leaves some small matrices float.
    rounded = (bundle.report["quantization"] or {}).get("tensors", [])
    assert all(re.search("ffn_gate_inp|per_layer_model_proj", each["name"]) for each in rounded)
    validate(bundle, source)


def test_experts_in_mxfp4(build, tmp_path):
    architecture, options = FAMILIES["gpt-oss"]
    source = quantize(write_family(tmp_path / "tiny.gguf", architecture, **options), "MXFP4_MOE")
    assert error_from_llama_cpp(source, build) < 1e-5
    assert "MXFP4" in {each["from"] for each in build(source).report["quantization"]["tensors"]}


@pytest.mark.parametrize(
    "kind",
    [
        "F16",
        "BF16",
        "Q4_1",
        "Q5_0",
        "Q5_1",
        "Q8_0",
        "Q2_K",
        "Q3_K",
        "Q4_K",
        "Q5_K",
        "Q6_K",
        "IQ4_NL",
        "IQ4_XS",
    ],
)
def test_type(build, tmp_path, kind):
    source = quantize(write_family(tmp_path / "tiny.gguf", "llama"), kind, "--pure")
    assert error_from_llama_cpp(source, build) < 1e-5
    bundle = build(source)
    assert_fully_fused(bundle)
    tensors = bundle.report["quantization"]["tensors"]
    assert {each["from"].upper() for each in tensors} == {kind}
    assert all(0.01 < each["relative_error"] < 0.1 for each in tensors)
    validate(bundle, source)


def test_parts_that_llama_cpp_split(build, tmp_path):
    whole = write_family(tmp_path / "tiny.gguf", "llama")
    (tmp_path / "parts").mkdir()
    llama_cpp("gguf-split", "--split-max-tensors", 8, whole, tmp_path / "parts/tiny")
    expected = build(whole).manifest["files"]
    for source in (tmp_path / "parts", tmp_path / "parts/tiny-00002-of-00003.gguf"):
        assert build(source).manifest["files"] == expected


def byte_level_tokenizer(checkpoint, pre):
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_text())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    merges = [
        each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]
    ]
    own = dict(
        model="gpt2",
        pre=pre,
        tokens=tokens,
        merges=merges,
        bos_token_id=1,
        eos_token_id=2,
        token_type=[3 if each in special else 1 for each in tokens],
    )
    return {f"tokenizer.ggml.{key}": value for key, value in own.items()}


@pytest.fixture(scope="module")
def chat_gguf(best_chat_model, tmp_path_factory):
    from safetensors.torch import load_file
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(best_chat_model)
    llama = Llama(
        layers=config.num_hidden_layers,
        hidden=config.hidden_size,
        intermediate=config.intermediate_size,
        heads=config.num_attention_heads,
        kv_heads=config.num_key_value_heads,
        vocab=config.vocab_size,
        context=config.max_position_embeddings,
        tied=config.tie_word_embeddings,
    )
    stored = load_file(best_chat_model / "model.safetensors")
    tensors = {name: stored[original].float().numpy() for original, name in llama.shapes()}
    for name in [each for each in tensors if each.endswith(("attn_q.weight", "attn_k.weight"))]:
        halves = tensors[name].reshape(-1, 2, config.head_dim // 2, llama.hidden)
        tensors[name] = halves.swapaxes(1, 2).reshape(-1, llama.hidden)
    chat = json.loads((best_chat_model / "tokenizer_config.json").read_text())["chat_template"]
    metadata = (
        llama.metadata()
        | {
            "llama.rope.freq_base": float(config.rope_parameters["rope_theta"]),
            "tokenizer.chat_template": chat,
        }
        | byte_level_tokenizer(best_chat_model, "smollm")
    )
    return write_gguf(tmp_path_factory.mktemp("chat") / "chat.gguf", metadata, as_gguf(tensors))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["Q4_0", "Q8_0", "Q4_K_M"])
def test_a_chat_model(chat_gguf, best_chat_model, build, kind):
    source = quantize(chat_gguf, kind)
    assert (
        error_from_llama_cpp(source, build, "The capital of France is, as everyone knows,") < 1e-5
    )
    bundle = build(source, "--runtime", "reference")
    assert_fully_fused(bundle, layers_of(best_chat_model))
    assert "Paris" in answer(bundle.folder)


def sentencepiece_tokenizer():
    import tokenizers

    trained = tokenizers.SentencePieceBPETokenizer()
    trained.train_from_iterator(
        [*topics.values(), TEXT * 40],
        vocab_size=2000,
        special_tokens=[],
        limit_alphabet=90,
        show_progress=False,
    )
    pieces = sorted(trained.get_vocab(), key=trained.get_vocab().get)
    own = dict(tokens=BYTE_TOKENS["tokenizer.ggml.tokens"][:259] + pieces, token_type=[2, 3, 3] + [6] * 256 + [1] * len(pieces),
               scores=[0.0] * 259 + [-float(rank) for rank in range(len(pieces))])  # fmt: skip
    return {f"tokenizer.ggml.{key}": value for key, value in own.items()}


SPLITS = re.sub(r'"\s*"', "", (ROOT / "frontends/chat/word_splits.cc").read_text())
SPLITS = " ".join(re.findall(r'\.names =\s*"([^"]*)"', SPLITS)).split()


@pytest.mark.parametrize("split", SPLITS)
def test_token_ids(best_chat_model, build, tmp_path, split):
    metadata = byte_level_tokenizer(best_chat_model, split) | {"tokenizer.ggml.scores": ...}
    assert_same_token_ids(metadata, f"{TEXT}<|im_end|> again", build, tmp_path)


@pytest.mark.parametrize("space_in_front", [True, False])
def test_token_ids_of_sentencepiece(build, tmp_path, space_in_front):
    metadata = sentencepiece_tokenizer() | {"tokenizer.ggml.add_space_prefix": space_in_front}
    assert_same_token_ids(metadata, f"{TEXT}</s> again", build, tmp_path)


def assert_same_token_ids(metadata, text, build, tmp_path):
    import onnxruntime_genai as genai
    import tokenizers

    table = np.zeros((len(metadata["tokenizer.ggml.tokens"]), 128), np.float32)
    source = write_tiny_gguf(
        tmp_path / "tiny.gguf", metadata, {"token_embd.weight": table, "output.weight": ...}
    )
    expected = json.loads(
        llama_cpp("tokenize", "-m", source, "-p", text, "--ids", "--no-escape", "--log-disable")
    )
    folder = build(source, "--target", "onnx").folder
    assert (
        tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids == expected
    )
    stock = genai.Tokenizer(genai.Model(str(folder)))
    assert stock.decode(stock.encode("Héllo 123 🙂")).strip() == "Héllo 123 🙂"


def test_ollamas_gemma_3_is_llama_cpps(build, tmp_path):
    more, window = POST_NORMS | HEAD_NORMS, {"attention.sliding_window": 4}
    usual = {
        "rope.freq_base": 1e6,
        "rope.freq_base_swa": 50.0,
        "attention.sliding_window_pattern": 2,
    }
    ollamas = {
        "rope.freq_base": 1e6,
        "rope.global.freq_base": 1e6,
        "rope.local.freq_base": 50.0,
        "attention.sliding_window_pattern": [1, 0],
        "vision.block_count": 1,
    }
    sources = [
        write_family(tmp_path / "a.gguf", "gemma3", window | usual, more),
        write_family(
            tmp_path / "b.gguf", "gemma3", window | ollamas, more | {"v.post_ln.weight": (8,)}
        ),
    ]
    first, second = (build(each, *UNQUANTIZED).folder / "model.onnx.data" for each in sources)
    assert first.read_bytes() == second.read_bytes()


def test_phi_3s_markers_swallow_white_space(build, tmp_path):
    metadata = sentencepiece_tokenizer() | {"general.name": "Phi3"}
    metadata["tokenizer.ggml.tokens"][-1] = "<|endoftext|>"
    assert_same_token_ids(metadata, "one</s>\n  two<|endoftext|> three", build, tmp_path)
