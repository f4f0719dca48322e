"""Writes a seeded decoder in small standard operators, as torch.onnx spells one out."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSET = 18
HOLES_FILE = "matrices.data"
END = np.iinfo(np.int64).max


@dataclass
class PlainDecoder:
    layers: int = 2
    hidden: int = 128
    intermediate: int = 256
    heads: int = 4
    kv_heads: int = 2
    head_size: int = 32
    vocab: int = 320
    context: int = 256
    # "causal", "window", "chunks", "prefix" or "bidirectional". The middle three have a `span`.
    mask: str = "causal"
    span: int = 4
    # "add" or "where".
    masking: str = "add"
    has_mask_input: bool = True
    has_position_input: bool = True
    has_position_bias: bool = False
    softcap: float = 0
    # How many elements of each head rotate; all if 0.
    rotated: int = 0
    interleaved: bool = False
    # Beyond so many positions the frequencies are halved, as LongRoPE changes them.
    rope_switch: int = 0
    # "neighbours" gives neighbouring query heads the same keys; "tiled" takes turns.
    grouping: str = "neighbours"
    packed: bool = False
    norm_axis: int = -1
    # Leave the matrices a hole in a file of their own.
    sparse: bool = False

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True)
        writer = _Writer(self)
        model = writer.model()
        if self.sparse:
            with (folder / HOLES_FILE).open("wb") as file:
                file.truncate(writer.hole_bytes)
        onnx.save(
            model, folder / "model.onnx", save_as_external_data=True, location="model.onnx.data"
        )
        config = {"max_position_embeddings": self.context, "eos_token_id": 2}
        (folder / "config.json").write_text(json.dumps(config))
        return folder


class _Writer:
    def __init__(self, decoder: PlainDecoder) -> None:
        self.d = decoder
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.scope = ""
        self.hole_bytes = 0

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)

    def matrix(self, rows: int, columns: int, deviation: float) -> str:
        if not self.d.sparse:
            return self.constant(self.random.normal(0, deviation, (rows, columns)))
        name, size = f"constant_{len(self.constants)}", 4 * rows * columns
        tensor = TensorProto(
            name=name,
            dims=[rows, columns],
            data_type=TensorProto.FLOAT,
            data_location=TensorProto.EXTERNAL,
        )
        for key, value in {
            "location": HOLES_FILE,
            "offset": self.hole_bytes,
            "length": size,
        }.items():
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        self.hole_bytes += size
        return name

    def op(self, kind: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
        name = f"{self.scope}/{kind}_{len(self.nodes)}"
        output = output or f"{name}:0"
        self.nodes.append(helper.make_node(kind, inputs, [output], name, **attributes))
        return output

    def dim(self, x: str, axis: int) -> str:
        return self.op("Gather", self.op("Shape", x), axis)

    def shape(self, *sizes: str | int) -> str:
        parts = [self.op("Unsqueeze", size, [0]) for size in sizes]
        return self.op("Concat", *parts, axis=0)

    def columns(self, x: str, start: int, end: int, step: int = 1) -> str:
        return self.op("Slice", x, [start], [end], [-1], [step])

    def linear(self, x: str, k: int, n: int, output: str = "") -> str:
        return self.op("MatMul", x, self.matrix(k, n, 0.06), output=output)

    def linears(self, x: str, *widths: int) -> list[str]:
        if not self.d.packed:
            return [self.linear(x, self.d.hidden, width) for width in widths]
        y = self.linear(x, self.d.hidden, sum(widths))
        return [self.columns(y, sum(widths[:i]), sum(widths[: i + 1])) for i in range(len(widths))]

    def norm(self, x: str) -> str:
        x = self.op("Cast", x, to=TensorProto.FLOAT)
        mean = self.op("ReduceMean", self.op("Pow", x, 2.0), [self.d.norm_axis])
        inverse = self.op("Div", 1.0, self.op("Sqrt", self.op("Add", mean, 1e-5)))
        return self.op("Mul", self.random.normal(1, 0.2, self.d.hidden), self.op("Mul", x, inverse))

    def waves(self, positions: str) -> list[str]:
        width = self.d.rotated or self.d.head_size
        frequencies = self.constant(1e4 ** -(np.arange(0, width, 2) / width))
        if self.d.rope_switch:
            last = self.op("ReduceMax", positions, keepdims=0)
            is_long = self.op("GreaterOrEqual", last, self.d.rope_switch)
            frequencies = self.op("Where", is_long, self.op("Mul", frequencies, 0.5), frequencies)
        column = self.op("Cast", self.op("Unsqueeze", positions, [2]), to=TensorProto.FLOAT)
        angles = self.op("Mul", column, frequencies)
        if self.d.interleaved:
            angles = self.op("Gather", angles, np.arange(width) // 2, axis=2)
        else:
            angles = self.op("Concat", angles, angles, axis=-1)
        return [
            self.op("Unsqueeze", self.op("Mul", self.op(kind, angles), 1.1), [1])
            for kind in ("Cos", "Sin")
        ]

    def rotate(self, heads: str, cos: str, sin: str) -> str:
        width = self.d.rotated or self.d.head_size
        x = self.columns(heads, 0, width)
        if self.d.interleaved:
            halves = [self.op("Neg", self.columns(x, 1, END, 2)), self.columns(x, 0, END, 2)]
            pairs = self.op("Concat", *(self.op("Unsqueeze", h, [-1]) for h in halves), axis=-1)
            turned = self.op("Reshape", pairs, self.op("Shape", x))
        else:
            second = self.op("Neg", self.columns(x, width // 2, END))
            turned = self.op("Concat", second, self.columns(x, 0, width // 2), axis=-1)
        y = self.op("Add", self.op("Mul", x, cos), self.op("Mul", turned, sin))
        return self.op("Concat", y, self.columns(heads, width, END), axis=-1)

    def visible(self, queries: str, keys: str) -> str:
        seen = self.op("LessOrEqual", keys, queries)
        span = self.d.span
        if self.d.mask == "window":
            seen = self.op("And", seen, self.op("Greater", keys, self.op("Sub", queries, span)))
        elif self.d.mask == "chunks":
            chunks = [self.op("Div", each, span) for each in (keys, queries)]
            seen = self.op("And", seen, self.op("Equal", *chunks))
        elif self.d.mask == "prefix":
            seen = self.op("Or", seen, self.op("Less", keys, span))
        elif self.d.mask == "bidirectional":
            seen = self.op("Or", seen, self.op("Greater", keys, queries))
        if not self.d.has_mask_input:
            return seen
        is_real = self.op("Cast", "attention_mask", to=TensorProto.BOOL)
        return self.op("And", seen, self.op("Unsqueeze", is_real, [1, 2]))

    def split_heads(self, x: str) -> str:
        target = self.shape(self.dim(x, 0), self.dim(x, 1), -1, self.d.head_size)
        return self.op("Transpose", self.op("Reshape", x, target), perm=[0, 2, 1, 3])

    def cached(self, x: str, name: str) -> str:
        present = self.op("Concat", f"past_key_values.{name}", x, axis=-2, output=f"present.{name}")
        axis = 2 if self.d.grouping == "neighbours" else 1
        repeats = [self.d.heads // self.d.kv_heads if i == axis else 1 for i in range(5)]
        repeated = self.op("Expand", self.op("Unsqueeze", present, [axis]), repeats)
        batch, length = self.dim(present, 0), self.dim(present, 2)
        return self.op(
            "Reshape", repeated, self.shape(batch, self.d.heads, length, self.d.head_size)
        )

    def attention(self, x: str, layer: int, waves: list[str], seen: str, distance: str) -> str:
        d = self.d
        wide, narrow = d.heads * d.head_size, d.kv_heads * d.head_size
        q, k, v = map(self.split_heads, self.linears(x, wide, narrow, narrow))
        keys = self.cached(self.rotate(k, *waves), f"{layer}.key")
        scores = self.op(
            "MatMul", self.rotate(q, *waves), self.op("Transpose", keys, perm=[0, 1, 3, 2])
        )
        scores = self.op("Mul", scores, 0.3)
        if d.softcap:
            scores = self.op("Mul", self.op("Tanh", self.op("Div", scores, d.softcap)), d.softcap)
        if d.has_position_bias:
            scores = self.op("Add", scores, self.op("Mul", distance, 0.25))
        if d.masking == "where":
            scores = self.op("Where", seen, scores, -1e30)
        else:
            scores = self.op("Add", scores, self.op("Where", seen, 0.0, -1e30))
        weights = self.op("Softmax", scores, axis=-1, output=f"weights.{layer}")
        y = self.op("MatMul", weights, self.cached(v, f"{layer}.value"))
        y = self.op("Transpose", y, perm=[0, 2, 1, 3])
        y = self.op("Reshape", y, self.shape(self.dim(x, 0), self.dim(x, 1), -1))
        return self.linear(y, wide, d.hidden)

    def mlp(self, x: str) -> str:
        gate, up = self.linears(x, self.d.intermediate, self.d.intermediate)
        gated = self.op("Mul", self.op("Mul", gate, self.op("Sigmoid", gate)), up)
        return self.linear(gated, self.d.intermediate, self.d.hidden)

    def interface(self) -> tuple[list[onnx.ValueInfoProto], list[onnx.ValueInfoProto]]:
        d = self.d
        declare = helper.make_tensor_value_info
        inputs = [declare("input_ids", TensorProto.INT64, ["batch", "length"])]
        if d.has_mask_input:
            inputs.append(declare("attention_mask", TensorProto.INT64, ["batch", "total"]))
        if d.has_position_input:
            inputs.append(declare("position_ids", TensorProto.INT64, ["batch", "length"]))
        outputs = [declare("logits", TensorProto.FLOAT, ["batch", "length", d.vocab])]
        for name in (f"{i}.{half}" for i in range(d.layers) for half in ("key", "value")):
            for values, stem, length in (
                (inputs, "past_key_values", "past"),
                (outputs, "present", "total"),
            ):
                shape: list[str | int] = ["batch", d.kv_heads, length, d.head_size]
                values.append(declare(f"{stem}.{name}", TensorProto.FLOAT, shape))
        return inputs, outputs

    def model(self) -> onnx.ModelProto:
        d = self.d
        x = self.op("Gather", self.matrix(d.vocab, d.hidden, 1), "input_ids")
        past = self.dim("past_key_values.0.key", 2)
        total = self.op("Add", past, self.dim(x, 1))
        own = self.op("Range", past, total, 1)
        queries, keys = self.op("Unsqueeze", own, [1]), self.op("Range", 0, total, 1)
        seen = self.visible(queries, keys)
        distance = ""
        if d.has_position_bias:
            distance = self.op("Cast", self.op("Sub", keys, queries), to=TensorProto.FLOAT)
        waves = self.waves(
            "position_ids" if d.has_position_input else self.op("Unsqueeze", own, [0])
        )
        for layer in range(d.layers):
            self.scope = f"/layers.{layer}"
            x = self.op("Add", x, self.attention(self.norm(x), layer, waves, seen, distance))
            x = self.op("Add", x, self.mlp(self.norm(x)))
        self.scope = "/head"
        self.linear(self.norm(x), d.hidden, d.vocab, output="logits")
        graph = helper.make_graph(self.nodes, "decoder", *self.interface(), self.constants)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10
        )
