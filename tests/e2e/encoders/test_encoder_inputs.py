"""Encoders from ONNX exports and from GGUF files."""

import json
import re
import subprocess

import numpy as np
import pytest
import tiny_encoders as tiny
from helpers import ROOT, npuc, validate

from scripts.gguf_writer import GgufTensor, write_gguf

pytestmark = pytest.mark.download


def exported(source, folder):
    """As Optimum exports a sentence-transformers model: whole, and without its module files."""
    import torch

    model = tiny.library().SentenceTransformer(
        str(source), model_kwargs={"attn_implementation": "eager"}
    )
    steps = torch.nn.Sequential(*model)

    def forward(input_ids, attention_mask):
        features = dict(input_ids=input_ids, attention_mask=attention_mask)
        for step in steps:
            features = step(features)
        return features["token_embeddings"], features["sentence_embedding"]

    steps.forward = forward
    model.tokenizer.save_pretrained(folder)
    model[0].auto_model.config.save_pretrained(folder)
    feeds = model.tokenizer(["a b", "c d e f"], padding=True, return_tensors="pt")
    names = ["input_ids", "attention_mask"]
    torch.onnx.export(
        steps.eval(),
        tuple(feeds[name] for name in names),
        folder / "model.onnx",
        dynamo=False,
        input_names=names,
        output_names=["token_embeddings", "sentence_embedding"],
        dynamic_axes={name: {0: "b", 1: "s"} for name in names},
    )
    return folder


@pytest.mark.parametrize(
    ("family", "head"),
    [
        ("bert", dict(dense=[(32, "Tanh")])),
        ("xlm-roberta", dict(pooling="cls")),
        ("modernbert", dict(normalize=False)),
        ("qwen3", dict(pooling="lasttoken")),
    ],
)
def test_an_export_has_its_pooling_in_its_graph(family, head, fresh, build):
    source = tiny.embedder(fresh("model"), family, **head)
    export = exported(source, fresh("export"))
    assert tiny.error(tiny.expected_embeddings(source), tiny.embed(build(export).folder)) < 1e-4
    assert "export" in {
        check["name"]
        for check in validate(build(export, "--target", "qnn").folder, export)["checks"]
    }
    (export / "config.json").unlink()
    assert "config.json" in npuc("compile", export, "--dry-run", exit_code=2).stderr


RENAMES = {
    r"^(bert|roberta|model)\.": "", r"^(encoder\.)?layers?\.": "blk.",
    r"embeddings\.(word|tok)_embeddings|embed_tokens": "token_embd", "embeddings.position_embeddings": "position_embd",
    "embeddings.token_type_embeddings": "token_types", r"embeddings\.(LayerNorm|norm)": "token_embd_norm",
    r"attention\.self\.([qkv])\w+|self_attn\.([qkv])_proj": r"attn_\1\2", r"self_attn\.([qk])_norm": r"attn_\1_norm",
    "attention.output.dense|attn.Wo|self_attn.o_proj": "attn_output", "attention.output.LayerNorm": "attn_output_norm",
    "intermediate.dense|mlp.Wi": "ffn_up", "output.dense|mlp.Wo": "ffn_down", "output.LayerNorm": "layer_output_norm",
    "attn.Wqkv": "attn_qkv", r"mlp\.(\w+)_proj": r"ffn_\1", "mlp_norm|pre_feedforward_layernorm": "ffn_norm", "input_layernorm": "attn_norm",
    "post_feedforward_layernorm": "post_ffw_norm", r"^(final_)?norm": "output_norm", "pooler.dense": "cls", "^classifier": "cls.output",
}  # fmt: skip


def vocabulary_keys(source):
    model = json.loads((source / "tokenizer.json").read_text())["model"]
    keys = dict(
        bos_token_id=0,
        padding_token_id=1,
        eos_token_id=2,
        seperator_token_id=2,
        unknown_token_id=3,
        add_bos_token=True,
        add_eos_token=True,
        token_type_count=1,
    )
    if model["type"] == "Unigram":
        tokens, scores = zip(*model["vocab"], strict=True)
        keys |= dict(
            model="t5",
            scores=[float(each) for each in scores],
            add_space_prefix=True,
            remove_extra_whitespaces=True,
        )
    else:
        tokens = sorted(model["vocab"], key=model["vocab"].get)
    if model["type"] == "WordPiece":
        tokens = tokens[:4] + [
            each[2:] if each.startswith("##") else "▁" + each for each in tokens[4:]
        ]
        keys |= dict(model="bert", token_type_count=2)
    elif model["type"] == "BPE":
        keys |= dict(model="gpt2", pre="gpt-2", merges=[" ".join(pair) for pair in model["merges"]])
    keys |= dict(tokens=list(tokens), token_type=[3, 3, 3, 2] + [1] * (len(tokens) - 4))
    return {f"tokenizer.ggml.{key}": value for key, value in keys.items()}


def as_gguf(source, architecture, **settings):
    from safetensors.numpy import load_file

    is_gemma = architecture == "gemma-embedding"
    weights = {}
    for name, weight in load_file(source / "model.safetensors").items():
        for pattern, replacement in RENAMES.items():
            name = re.sub(pattern, replacement, name)
        name = name.replace(
            "post_attention_layernorm", "post_attention_norm" if is_gemma else "ffn_norm"
        )
        weights[name] = weight + (is_gemma and "norm" in name)
    if "cls.output.weight" not in weights:
        weights = {name: weight for name, weight in weights.items() if not name.startswith("cls.")}
    for file in source.glob("*_Dense/model.safetensors"):
        weights[f"dense_{file.parent.name[0]}.weight"] = load_file(file)["linear.weight"]
    if "position_embd.weight" in weights:
        weights["position_embd.weight"] = weights["position_embd.weight"][
            -settings.setdefault("context_length", 66) :
        ]
    sizes = {
        "block_count": 3,
        "embedding_length": 64,
        "feed_forward_length": 128,
        "context_length": 66,
        "attention.head_count": 4,
    }
    metadata = {f"{architecture}.{key}": value for key, value in (sizes | settings).items()}
    tensors = {
        name: GgufTensor(weight.shape, data=np.float32(weight).tobytes())
        for name, weight in weights.items()
    }
    return write_gguf(
        source.with_suffix(".gguf"),
        {"general.architecture": architecture} | metadata | vocabulary_keys(source),
        tensors,
    )


BERT = {"attention.layer_norm_epsilon": 1e-12, "attention.causal": False}
DECODER = {
    "attention.layer_norm_rms_epsilon": 1e-6,
    "attention.head_count_kv": 2,
    "attention.key_length": 32,
    "attention.value_length": 32,
}
GGUFS = {
    "bert": ("bert", {}, BERT | {"pooling_type": 1}),
    "xlm-roberta": ("bert", dict(pooling="cls"), BERT | {"pooling_type": 2, "context_length": 64}),
    "modernbert": (
        "modern-bert",
        {},
        BERT
        | {
            "pooling_type": 1,
            "attention.layer_norm_epsilon": 1e-5,
            "rope.freq_base": 160000.0,
            "rope.freq_base_swa": 10000.0,
            "attention.sliding_window": 8,
            "attention.sliding_window_pattern": 3,
        },
    ),
    "gemma3_text": (
        "gemma-embedding",
        {},
        DECODER
        | {
            "pooling_type": 1,
            "rope.freq_base": 1e6,
            "rope.freq_base_swa": 10000.0,
            "attention.sliding_window_pattern": 2,
        },
    ),
    "qwen3": (
        "qwen3",
        dict(pooling="lasttoken"),
        DECODER | {"context_length": 512, "pooling_type": 3, "rope.freq_base": 10000.0},
    ),
}
SHORT_TEXTS = [" ".join(line.split()[:7]) for line in tiny.LINES[:2]]


@pytest.mark.parametrize("family", GGUFS)
def test_a_gguf_file_embeds_as_its_checkpoint_and_as_llama_cpp(family, fresh, build):
    architecture, head, settings = GGUFS[family]
    source = tiny.embedder(fresh("model"), family, **head)
    if family == "gemma3_text":
        settings = settings | {
            "attention.sliding_window": json.loads((source / "config.json").read_text())[
                "sliding_window"
            ]
        }
    file = as_gguf(source, architecture, **settings)
    ours = tiny.embed(build(file).folder, SHORT_TEXTS)
    assert tiny.error(tiny.expected_embeddings(source, SHORT_TEXTS), ours) < 1e-4
    # llama-embedding may exit before its logger has printed the result; llama-debug writes a file.
    command = [ROOT / ".dev/llama-cpp/bin/llama-debug", "-m", file, "--embedding", "--save-logits"]
    for text, row in zip(SHORT_TEXTS, ours, strict=True):
        folder = fresh("theirs")
        arguments = ["--logits-output-dir", folder, "-p", text]
        subprocess.run([*command, *arguments], capture_output=True, check=True)
        theirs = np.fromfile(folder / f"llamacpp-{file.stem}-embeddings.bin", np.float32)
        assert tiny.cosines(theirs[None], row[None]).min() > 0.9999


def test_a_gguf_file_ranks(fresh, build):
    source = tiny.checkpoint(
        fresh("model"), "bert", "AutoModelForSequenceClassification", num_labels=1
    )
    bundle = build(as_gguf(source, "bert", **BERT)).folder
    assert (
        tiny.error(tiny.expected_scores(source, SHORT_TEXTS), tiny.rank(bundle, SHORT_TEXTS)) < 1e-4
    )


def test_a_gguf_file_with_no_pooling_is_refused(fresh):
    file = as_gguf(tiny.embedder(fresh("model"), "bert"), "bert", **BERT)
    assert "--pooling" in npuc("compile", file, "--dry-run", exit_code=2).stderr
