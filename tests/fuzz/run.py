"""Gives each fuzz target small, valid inputs to start from, and runs it. Findings go to build/fuzz."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bins
import onnx
from chat_templates import TEMPLATES
from helpers import ROOT, TARGETS, TINY_LLAMA, npuc
from tiny_files import BYTE_TOKENS

from bench.inputs import checkpoint
from scripts.gguf_writer import GgufTensor, write_gguf
from scripts.llama_shapes import Llama
from scripts.plain_decoder import PlainDecoder
from scripts.seeded_decoder import Decoder

WORK = ROOT / "build/fuzz"
SEPARATOR = b"\n--\n"
SIZES = dict(layers=1, hidden=32, intermediate=32, heads=2, kv_heads=1, vocab=32, context=8)


def graph_of(export):
    """The targets put zeros where the weights would be."""
    model = onnx.load(export / "model.onnx", load_external_data=False)
    for tensor in filter(onnx.external_data_helper.uses_external_data, model.graph.initializer):
        tensor.external_data[0].value = "model.onnx.data"
    return model.SerializeToString()


def models(folder):
    forms = [
        {},
        dict(attention="packed", qkv_bias=True, tied=True),
        dict(gemma=True, head_norms=True, attention="split"),
    ]
    for number, form in enumerate(forms):
        yield (
            "onnx",
            graph_of(Decoder(**SIZES, head_size=16, **form).write(folder / f"export{number}")),
        )
    yield (
        "onnx",
        graph_of(
            PlainDecoder(**SIZES, head_size=16, mask="window", sparse=True).write(folder / "plain")
        ),
    )

    llama = Llama(**SIZES | dict(hidden=256, intermediate=256))
    pairs = {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "llama-bpe",
        "tokenizer.ggml.tokens": [*"ab", "ab"],
        "tokenizer.ggml.merges": ["a b"],
    }
    pieces = {
        key: value[:32] if isinstance(value, list) else value for key, value in BYTE_TOKENS.items()
    }
    for kind, tokens in (("Q4_0", pairs), ("Q6_K", pieces)):
        tensors = {
            name: GgufTensor(shape, kind if len(shape) == 2 else "F32")
            for (_, name), shape in llama.shapes().items()
        }
        yield (
            "gguf",
            write_gguf(folder / "model.gguf", llama.metadata() | tokens, tensors)
            .read_bytes()
            .rstrip(b"\0"),
        )
    for awq in (False, True):
        source = checkpoint(llama, folder / f"checkpoint{awq}", sparse=True, awq=awq)
        header = (source / "model.safetensors").read_bytes()[8:].rstrip(b"\0")
        yield "checkpoint", (source / "config.json").read_bytes() + SEPARATOR + header


def bundles(folder):
    source = Decoder(**SIZES, head_size=16, window=2).write(folder / "source")
    npuc("compile", source, "-o", folder / "bundle")
    npuc("validate", folder / "bundle", "--expect", folder / "bundle/expected.json", "--update")
    yield "header", (folder / "bundle/model.pb.bin").read_bytes()
    for path in (folder / "bundle").glob("*.json"):
        yield "documents", json.dumps(json.loads(path.read_text()), separators=",:").encode()
    for bits in ("4", "none") if "coreml" in TARGETS else ():
        npuc(
            "compile",
            source,
            "-o",
            folder / bits,
            "--target",
            "coreml",
            "--stateless",
            "--palettize",
            bits,
        )
        parts = (
            next((folder / bits).rglob(name)).read_bytes()
            for name in ("model.mlmodel", "weight.bin")
        )
        yield "coreml", SEPARATOR.join(parts)
    if "openvino" in TARGETS:
        npuc("compile", source, "-o", folder / "ir", "--target", "openvino", "--requantize")
        parts = ((folder / f"ir/openvino_model.{kind}").read_bytes() for kind in ("xml", "bin"))
        yield "openvino", SEPARATOR.join(parts)
        yield "openvino_tokenizer_json", (TINY_LLAMA / "tokenizer.json").read_bytes()
        npuc("compile", TINY_LLAMA, "-o", folder / "chat", "--target", "openvino", "--requantize")
        for stem in ("tokenizer", "detokenizer"):
            parts = ((folder / f"chat/openvino_{stem}.{k}").read_bytes() for k in ("xml", "bin"))
            yield "openvino_tokenizer_ir", SEPARATOR.join(parts)


def settings(folder):
    names = bins.TINY[::4]
    with zipfile.ZipFile(folder / "bins.zip", "w") as archive:
        archive.writestr(names[0], bins.transaction(names[0]))
    for seed in (
        "\n".join(names),
        json.dumps({"static_lib": names[:3], "dyn_bins": dict.fromkeys(names[3:], 1)}),
    ):
        yield "library", seed.encode()
    for text in TEMPLATES.values():
        yield "template", text.encode()
    yield "library", (folder / "bins.zip").read_bytes()
    yield "library", bins.transaction("")
    for path in (ROOT / "passes/strategies").iterdir():
        yield "strategy", path.read_bytes()
    yield (
        "strategy",
        b"passes:\n  - hybrid_llm_gqo: {attributes: {npu_jit: false}, exclude: [a]}\npostprocess: [sort_graph_io]",
    )


def fuzz(target, seconds):
    flags = [
        f"-max_total_time={seconds}",
        "-timeout=20",
        "-rss_limit_mb=3000",
        "-print_final_stats=1",
        f"-artifact_prefix={WORK}/{target}-",
    ]
    with (WORK / f"{target}.log").open("w") as log:
        command = [WORK / "bin/npuc_fuzz", *flags, WORK / "corpus" / target]
        failed = (
            subprocess.run(command, env=os.environ | {"NPUC_FUZZ": target}, stderr=log).returncode
            != 0
        )
    runs = [
        line.split()[-1]
        for line in (WORK / f"{target}.log").read_text(errors="replace").splitlines()
        if "executed_units" in line
    ]
    print(
        f"{target}: {'FAILED' if failed else 'ok'} after {''.join(runs)} runs; see {log.name}",
        flush=True,
    )
    return failed


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help="all by default")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        seeds = [seed for make in (models, bundles, settings) for seed in make(Path(folder))]
    for number, (target, seed) in enumerate(seeds):
        (WORK / "corpus" / target).mkdir(parents=True, exist_ok=True)
        (WORK / "corpus" / target / f"seed{number}").write_bytes(seed)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        targets = arguments.targets or dict(seeds)
        return any(list(pool.map(lambda target: fuzz(target, arguments.seconds), targets)))


if __name__ == "__main__":
    sys.exit(main())
