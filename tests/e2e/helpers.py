import contextlib
import json
import subprocess
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
NPUC = ROOT / "build/bin/npuc"
SHARED = ROOT.parent / "shared"
TINY_LLAMA = ROOT / "examples/tiny-llama"


def npuc(*arguments, exit_code=0, **options):
    command = [NPUC, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == exit_code, result.stdout + result.stderr
    return result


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
