import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import xxhash
from onnx import helper, numpy_helper
from weight_header import Header

from scripts.decoding import Decoding

ROOT = Path(__file__).resolve().parents[2]
NPUC = ROOT / "build/bin/npuc"
SHARED = ROOT.parent / "shared"
DEVICE_CHECK = ROOT / "python/npuc/device_check.py"
TARGETS = re.findall(r"^NPUC_TARGET\((\w+)", (ROOT / "targets/registry.def").read_text(), re.M)
SHARD = 8 << 20
TINY_LLAMA = ROOT / "examples/tiny-llama"
# Of the seeded transformers models.
SIZES = dict(
    vocab_size=320, hidden_size=128, intermediate_size=256, num_hidden_layers=2, num_attention_heads=4,
    num_key_value_heads=2, max_position_embeddings=256, initializer_range=0.06, pad_token_id=0,
    bos_token_id=1, eos_token_id=2,
)  # fmt: skip
# For tests that change the GPU's copies in model.bin.
GPU_JIT = ("--attributes", "gpu_jit=true")
# Every matrix in 4 bits, and no other weight changed.
ALL_INT4 = ("--head", "int4", "--embedding", "float")
UNQUANTIZED = ("--target", "onnx", "--quantize", "none")


def npuc(*arguments, exit_code=0, **options):
    command = [NPUC, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert exit_code in (result.returncode, None), result.stdout + result.stderr
    return result


def exports_named(pattern):
    """Of the reference data. Without it there is one name, so that a test skips with the reason."""
    return sorted(each.name for each in (SHARED / "data/exports").glob(pattern)) or ["missing"]


def validate(bundle, source=None, *flags, exit_code=0):
    against = ["--against", source] if source else []
    return json.loads(
        npuc(
            "validate",
            getattr(bundle, "folder", bundle),
            *against,
            *flags,
            "--json",
            exit_code=exit_code,
        ).stdout
    )


def last_logits(folder, batch=1, prefill=7, decode=3, capacity=0):
    """On ONNX Runtime from PyPI, with none of npuc's validation code."""
    tokens = np.random.default_rng(0).integers(0, 320, (batch, prefill + decode))
    decoding = Decoding(folder)
    decoding.reset(batch, capacity)
    steps = np.split(tokens, range(prefill, prefill + decode), axis=1)
    return np.concatenate([decoding.step(step)[:, -1] for step in steps])


def relative_error(expected, actual):
    return (np.linalg.norm(expected - actual, axis=-1) / np.linalg.norm(expected, axis=-1)).max()


def logits_in_steps(folder, steps):
    """Of each step's last position, on ONNX Runtime from PyPI."""
    decoding = Decoding(folder)
    return np.concatenate([decoding.step(np.array([step]))[:, -1] for step in steps])


def seeded_steps(prefill, decode=3):
    """Without the special tokens of the seeded models."""
    tokens = np.random.default_rng(0).integers(3, 320, prefill + decode).tolist()
    return [tokens[:prefill], *([token] for token in tokens[prefill:])]


def failures_of(result):
    return [failure for check in result["checks"] for failure in check["failures"]]


def logit_error(source, bundle, **options):
    return relative_error(last_logits(source, **options), last_logits(bundle.folder, **options))


def checksum(data):
    shards = [xxhash.xxh3_128_digest(data[i : i + SHARD]) for i in range(0, len(data), SHARD)]
    return "xxh3:" + xxhash.xxh3_128_hexdigest(b"".join(shards))


def attributes(node):
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


class Bundle:
    def __init__(self, folder):
        self.folder = folder
        self.report = json.loads((folder / "report.json").read_text())
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self.model_file = folder / f"{self.manifest['options']['model_name']}.onnx"
        if self.manifest["target"] in ("ryzenai", "onnx"):
            self.model = onnx.load(self.model_file, load_external_data=False)
            self.nodes = {node.name: node for node in self.model.graph.node}
        self.counts = {each["name"]: each["replaced"] for each in self.report["passes"]}
        self.operators = self.report["operators"]["after"]
        self.cpu = {each["node"]: each["reason"] for each in self.report["cpu_nodes"]}

    def of_pass(self, name):
        return next(each for each in self.report["passes"] if each["name"] == name)

    def subpasses(self, name):
        return [each["replaced"] for each in self.of_pass(name)["subpasses"]]

    def misses(self, name):
        return [each["reason"] for each in self.of_pass(name)["missed"]]


class Editor:
    """Changes a loaded export."""

    def __init__(self, model):
        self.model = model
        self.graph = model.graph

    def node(self, name):
        return next(node for node in self.graph.node if node.name == name)

    def set(self, name, **values):
        node = self.node(name)
        kept = [each for each in node.attribute if each.name not in values]
        del node.attribute[:]
        node.attribute.extend(kept + [helper.make_attribute(*pair) for pair in values.items()])

    def array(self, name):
        return numpy_helper.to_array(next(t for t in self.graph.initializer if t.name == name))

    def put(self, name, array):
        tensor = next((t for t in self.graph.initializer if t.name == name), None)
        (tensor or self.graph.initializer.add()).CopyFrom(numpy_helper.from_array(array, name))
        return name

    def add(self, operator, name, inputs, **options):
        self.graph.node.append(helper.make_node(operator, inputs, [f"{name}:0"], name, **options))
        return f"{name}:0"

    def interpose(self, value, operator, name="foreign", more_inputs=(), **options):
        """Makes all readers of `value` read it through a new node."""
        for node in self.graph.node:
            node.input[:] = [f"{name}:0" if each == value else each for each in node.input]
        self.add(operator, name, [value, *more_inputs], **options)

    def expose(self, value, element_type=onnx.TensorProto.FLOAT16):
        self.graph.output.append(helper.make_tensor_value_info(value, element_type, None))


@contextlib.contextmanager
def editing(folder, embed=False):
    model = onnx.load(folder / "model.onnx")
    yield Editor(model)
    (folder / "model.onnx.data").unlink(missing_ok=True)
    external = {} if embed else {"save_as_external_data": True, "location": "model.onnx.data"}
    onnx.save(model, folder / "model.onnx", **external)


class Tamperer(Editor):
    """Changes a bundle's graph, header, weights or manifest."""

    def __init__(self, bundle):
        super().__init__(bundle.model)
        self.manifest = bundle.manifest
        self.header = Header.FromString((bundle.folder / "model.pb.bin").read_bytes())
        self.weights = np.fromfile(bundle.folder / "model.bin", np.uint8)

    def entries(self, node):
        return next(each.value.data for each in self.header.operators if each.key == node)

    def tensor(self, node, index):
        entry = self.entries(node)[index]
        return self.weights[entry.offset : entry.offset + entry.size]


@contextlib.contextmanager
def tampering(bundle):
    """Afterwards, the checksums are made to fit."""
    tamperer = Tamperer(bundle)
    yield tamperer
    bundle.model_file.write_bytes(bundle.model.SerializeToString())
    (bundle.folder / "model.pb.bin").write_bytes(tamperer.header.SerializeToString())
    tamperer.weights.tofile(bundle.folder / "model.bin")
    reseal(bundle.folder, bundle.manifest)


def reseal(folder, manifest):
    for entry in manifest["files"]:
        data = (folder / entry["path"]).read_bytes()
        entry.update(size=len(data), checksum=checksum(data))
    manifest["checksum"] = "xxh3:" + "0" * 32
    manifest["checksum"] = checksum(json.dumps(manifest).encode())
    (folder / "manifest.json").write_text(json.dumps(manifest))


def with_exact_activations(bundle):
    """Takes accuracy_level out of an onnx bundle, so that only its weights are rounded."""
    for node in bundle.model.graph.node:
        kept = [each for each in node.attribute if each.name != "accuracy_level"]
        del node.attribute[:]
        node.attribute.extend(kept)
    bundle.model_file.write_bytes(bundle.model.SerializeToString())
    return bundle


def attentions(bundle):
    return [attributes(n) for n in bundle.model.graph.node if n.op_type == "GroupQueryAttention"]


def layers_of(checkpoint):
    return json.loads((checkpoint / "config.json").read_text())["num_hidden_layers"]


def assert_fully_fused(bundle, layers=2):
    assert bundle.report["offload"]["layers"] == layers + 1
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    assert bundle.operators["GQO"] == layers
    assert bundle.operators.get("SSMLP", 0) + bundle.operators.get("SSGMLP", 0) == layers
    assert not bundle.operators.keys() & {"RotaryEmbedding", "Softmax", "Transpose", "Cos"}
    assert not any(each["missed"] for each in bundle.report["passes"])


def answer(bundle, question="What is the capital of France?", example="chat"):
    """From the stock runtime."""
    command = [sys.executable, ROOT / f"examples/{example}.py", bundle, question]
    return subprocess.check_output(command, cwd="/", text=True)


def refused(source, output):
    message = npuc("compile", source, "-o", output, exit_code=2).stderr
    assert not output.exists()
    return message
