"""Seeded int4 decoders of any size, in the forms that onnxruntime-genai's builder writes.

Weights are streamed to the data file, so memory does not depend on the size of the model.
"""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

Array = NDArray[Any]
MICROSOFT = "com.microsoft"
DATA_FILE = "model.onnx.data"
# Large tensors repeat one random stretch. Its length is odd, so their rows still differ.
STRETCH = 1_000_003


@dataclass(frozen=True)
class Decoder:
    layers: int = 2
    hidden: int = 128
    intermediate: int = 256
    heads: int = 4
    kv_heads: int = 2
    head_size: int = 32
    vocab: int = 320
    context: int = 256
    block: int = 32
    zero_points: bool = True
    dtype: Literal["float16", "float32"] = "float16"
    # "unfused" has RotaryEmbedding nodes; the others rotate inside the attention.
    attention: Literal["unfused", "split", "packed"] = "unfused"
    rotary_dim: int = 0
    interleaved: bool = False
    window: int = -1
    softcap: float = 0.0
    qkv_bias: bool = False
    output_bias: bool = False
    mlp_bias: bool = False
    head_norms: bool = False
    # Gemma's four norms per layer, Gelu, and a residual in float32.
    gemma: bool = False
    # The current builder's symbolic head size, and an embedding that reads the head's weights.
    symbolic_head_size: bool = False
    tied: bool = False
    # Leave the data file a hole, for builds that read no weights.
    sparse: bool = False
    seed: int = 0

    def write(self, folder: Path, builder: "type[Builder] | None" = None) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / DATA_FILE).open("wb") as data:
            model = (builder or Builder)(self, data).model()
            data.truncate()
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        (folder / "genai_config.json").write_text(json.dumps(self._genai_config(), indent=2))
        return folder

    def _genai_config(self) -> dict[str, Any]:
        names = ["input_ids", "attention_mask"] + ["position_ids"] * (self.attention == "unfused")
        decoder = {
            "filename": "model.onnx",
            "session_options": {"provider_options": [{"dml": {}}]},
            "inputs": {name: name for name in names},
            "head_size": self.head_size,
            "hidden_size": self.hidden,
            "num_attention_heads": self.heads,
            "num_key_value_heads": self.kv_heads,
            "num_hidden_layers": self.layers,
        }
        model = {"type": "llama", "context_length": self.context, "vocab_size": self.vocab}
        return {"model": model | {"decoder": decoder}, "search": {"max_length": self.context}}


class Builder:
    """A subclass can give the decoder other layers."""

    def __init__(self, spec: Decoder, data: BinaryIO) -> None:
        self.spec = spec
        self.data = data
        self.rng = np.random.default_rng(spec.seed)
        self.norm_dtype = "float32" if spec.gemma else spec.dtype
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        spec = self.spec
        head = self.matrix("lm_head", spec.hidden, spec.vocab)
        self.tables()
        self.lengths()
        residual = self.cast("embed", self.embedding(head), spec.dtype, self.norm_dtype)
        x = self.norm("layers.0/input_norm", residual, spec.hidden)
        for layer in range(spec.layers):
            x, residual = self.layer(layer, x, residual)
        x = self.cast("lm_head", x, self.norm_dtype, spec.dtype)
        self.multiply("lm_head", x, head, spec.hidden, spec.vocab)
        self.nodes[-1].output[0] = "logits"

        inputs, outputs = self.interface()
        graph = helper.make_graph(self.nodes, "decoder", inputs, outputs, self.initializers)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def interface(self) -> tuple[list[onnx.ValueInfoProto], list[onnx.ValueInfoProto]]:
        spec, declare = self.spec, helper.make_tensor_value_info
        real = helper.np_dtype_to_tensor_dtype(np.dtype(spec.dtype))
        inputs = [
            declare("input_ids", TensorProto.INT64, ["batch", "sequence"]),
            declare("attention_mask", TensorProto.INT64, ["batch", "total"]),
        ]
        if spec.attention == "unfused":
            inputs.append(declare("position_ids", TensorProto.INT64, ["batch", "sequence"]))
        outputs = [declare("logits", real, ["batch", "sequence", spec.vocab])]
        size = "kv_cache_dim" if spec.symbolic_head_size else spec.head_size
        for name in (f"{i}.{half}" for i in range(spec.layers) for half in ("key", "value")):
            past: list[str | int] = ["batch", spec.kv_heads, "past", size]
            inputs.append(declare(f"past_key_values.{name}", real, past))
            outputs.append(declare(f"present.{name}", real, [*past[:2], "total", size]))
        return inputs, outputs

    def layer(self, index: int, x: str, residual: str) -> tuple[str, str]:
        spec, name = self.spec, f"layers.{index}"
        x = self.attention(index, self.cast(f"{name}/attn", x, self.norm_dtype, spec.dtype))
        width = spec.heads * spec.head_size
        x = self.project(f"{name}/o_proj", x, width, spec.hidden, spec.output_bias)
        x, residual = self.add_and_norm(f"{name}/post_attention_norm", residual, x, True)

        x = self.mlp(name, self.cast(f"{name}/mlp", x, self.norm_dtype, spec.dtype))
        is_last = index + 1 == spec.layers
        return self.add_and_norm(f"layers.{index + 1}/input_norm", residual, x, not is_last)

    def mlp(self, name: str, x: str) -> str:
        spec = self.spec
        gate = self.project(f"{name}/gate_proj", x, spec.hidden, spec.intermediate, spec.mlp_bias)
        up = self.project(f"{name}/up_proj", x, spec.hidden, spec.intermediate, spec.mlp_bias)
        if spec.gemma:
            x = self.node("Gelu", f"{name}/gelu", [gate], approximate="tanh")
        else:
            x = self.node("Sigmoid", f"{name}/sigmoid", [gate])
            x = self.node("Mul", f"{name}/silu", [gate, x])
        x = self.node("Mul", f"{name}/gated", [x, up])
        return self.project(f"{name}/down_proj", x, spec.intermediate, spec.hidden, spec.mlp_bias)

    def attention(self, index: int, x: str) -> str:
        spec, name = self.spec, f"layers.{index}"
        heads = {"q": spec.heads, "k": spec.kv_heads, "v": spec.kv_heads}
        if spec.attention == "packed":
            heads = {"qkv": sum(heads.values())}
        operands = []
        for part, count in heads.items():
            width = count * spec.head_size
            value = self.project(f"{name}/{part}_proj", x, spec.hidden, width, spec.qkv_bias)
            if spec.head_norms and part in ("q", "k"):
                value = self.norm_heads(f"{name}/{part}_norm", value, width)
            if spec.attention == "unfused" and part != "v":
                value = self.node(
                    "RotaryEmbedding",
                    f"{name}/{part}_rotary",
                    [value, "position_ids", "cos", "sin"],
                    domain=MICROSOFT,
                    interleaved=int(spec.interleaved),
                    num_heads=count if spec.rotary_dim else 0,
                    rotary_embedding_dim=spec.rotary_dim,
                )
            operands.append(value)
        rotates = spec.attention != "unfused"
        past = [f"past_key_values.{index}.key", f"past_key_values.{index}.value"]
        tables = ["cos", "sin"] if rotates else ["", ""]
        return self.node(
            "GroupQueryAttention",
            f"{name}/attention",
            [*[*operands, "", ""][:3], *past, "seqlens_k:0", "total:0", *tables, "", ""],
            [f"present.{index}.key", f"present.{index}.value"],
            domain=MICROSOFT,
            num_heads=spec.heads,
            kv_num_heads=spec.kv_heads,
            scale=1 / math.sqrt(spec.head_size),
            softcap=spec.softcap,
            local_window_size=spec.window,
            do_rotary=int(rotates),
            rotary_interleaved=int(rotates and spec.interleaved),
        )

    def embedding(self, head: list[str]) -> str:
        spec = self.spec
        if not spec.tied:
            table = self.random("embed.weight", [spec.vocab, spec.hidden], spec.dtype, -1, 1)
            return self.node("Gather", "embed", [table, "input_ids"])
        shape = self.integers("embed.shape", [spec.vocab, spec.hidden // 2])
        table = self.node("Reshape", "embed/table", [head[0], shape])
        operands = [table, "input_ids", *head[1:]]
        return self.node(
            "GatherBlockQuantized", "embed", operands, domain=MICROSOFT, block_size=spec.block
        )

    def lengths(self) -> None:
        one = self.integers("one", [1])
        count = self.node("ReduceSum", "mask/count", ["attention_mask", one], keepdims=0)
        last = self.node("Sub", "mask/last", [count, one])
        self.node("Cast", "seqlens_k", [last], to=TensorProto.INT32)
        shape = self.node("Shape", "mask/shape", ["attention_mask"])
        total = self.node("Gather", "mask/total", [shape, self.integers("axis", 1)])
        self.node("Cast", "total", [total], to=TensorProto.INT32)

    def tables(self) -> None:
        half = (self.spec.rotary_dim or self.spec.head_size) // 2
        angles = np.outer(np.arange(self.spec.context), 10000.0 ** (-np.arange(half) / half))
        self.tensor("cos", angles.shape, self.spec.dtype, lambda _: np.cos(angles).ravel())
        self.tensor("sin", angles.shape, self.spec.dtype, lambda _: np.sin(angles).ravel())

    def norm(self, name: str, x: str, width: int) -> str:
        gain = self.random(f"{name}.gain", [width], self.norm_dtype, 0.5, 1.5)
        return self.node("SimplifiedLayerNormalization", name, [x, gain], epsilon=1e-5, axis=-1)

    def norm_heads(self, name: str, x: str, width: int) -> str:
        size = self.spec.head_size
        x = self.node("Reshape", f"{name}/split", [x, self.integers(f"{name}.in", [0, -1, size])])
        x = self.norm(name, self.cast(name, x, self.spec.dtype, self.norm_dtype), size)
        x = self.cast(f"{name}/back", x, self.norm_dtype, self.spec.dtype)
        return self.node(
            "Reshape", f"{name}/join", [x, self.integers(f"{name}.out", [0, -1, width])]
        )

    def add_and_norm(self, name: str, residual: str, x: str, keep_sum: bool) -> tuple[str, str]:
        spec = self.spec
        if spec.gemma:
            x = self.cast(name, x, spec.dtype, self.norm_dtype)
            x = self.norm(f"{name}/branch", x, spec.hidden)
        operands = [
            residual,
            x,
            self.random(f"{name}.gain", [spec.hidden], self.norm_dtype, 0.5, 1.5),
        ]
        more = ["", "", f"{name}:3"] if keep_sum else []
        operator = "SkipSimplifiedLayerNormalization"
        return self.node(operator, name, operands, more, MICROSOFT, epsilon=1e-5), f"{name}:3"

    def project(self, name: str, x: str, k: int, n: int, bias: bool) -> str:
        y = self.multiply(name, x, self.matrix(name, k, n), k, n)
        if not bias:
            return y
        vector = self.random(f"{name}.bias", [n], self.spec.dtype, -0.5, 0.5)
        return self.node("Add", f"{name}/bias", [y, vector])

    def multiply(self, name: str, x: str, matrix: list[str], k: int, n: int) -> str:
        sizes: dict[str, Any] = {"K": k, "N": n, "bits": 4, "block_size": self.spec.block}
        return self.node("MatMulNBits", name, [x, *matrix], domain=MICROSOFT, **sizes)

    def matrix(self, name: str, k: int, n: int) -> list[str]:
        def nibbles(low: int, high: int) -> Callable[[int], Array]:
            def draw(count: int) -> Array:
                pairs = self.rng.integers(low, high + 1, (2, count), np.uint8)
                return np.asarray(pairs[0] | pairs[1] << 4)

            return draw

        spec = self.spec
        blocks = math.ceil(k / spec.block)
        # Keeps the outputs at about the size of the inputs.
        scale = 0.23 / math.sqrt(k)
        operands = [
            self.tensor(f"{name}.quants", [n, blocks, spec.block // 2], "uint8", nibbles(1, 15)),
            self.random(f"{name}.scales", [n, blocks], spec.dtype, 0.5 * scale, 1.5 * scale),
        ]
        if spec.zero_points:
            shape = [n, math.ceil(blocks / 2)]
            operands.append(self.tensor(f"{name}.zero_points", shape, "uint8", nibbles(6, 10)))
        return operands

    def cast(self, name: str, x: str, source: str, target: str) -> str:
        if source == target:
            return x
        to = helper.np_dtype_to_tensor_dtype(np.dtype(target))
        return self.node("Cast", f"{name}/cast", [x], to=to)

    def node(
        self,
        operator: str,
        name: str,
        inputs: Sequence[str],
        more_outputs: Sequence[str] = (),
        domain: str = "",
        **attributes: Any,
    ) -> str:
        outputs = [f"{name}:0", *more_outputs]
        self.nodes.append(
            helper.make_node(operator, inputs, outputs, name, domain=domain, **attributes)
        )
        return outputs[0]

    def integers(self, name: str, values: int | list[int]) -> str:
        tensor = onnx.numpy_helper.from_array(np.array(values, np.int64))
        return self.node("Constant", name, [], value=tensor)

    def random(self, name: str, shape: list[int], dtype: str, low: float, high: float) -> str:
        return self.tensor(name, shape, dtype, lambda count: self.rng.uniform(low, high, count))

    def tensor(
        self, name: str, shape: Sequence[int], dtype: str, draw: Callable[[int], Array]
    ) -> str:
        offset, count = self.data.tell(), math.prod(shape)
        if self.spec.sparse:
            self.data.seek(offset + count * np.dtype(dtype).itemsize)
        else:
            stretch = draw(min(count, STRETCH)).astype(dtype)
            for start in range(0, count, len(stretch)):
                self.data.write(stretch[: count - start].data)
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        proto = TensorProto(name=name, dims=shape, data_type=element)
        proto.data_location = TensorProto.EXTERNAL
        place = {"location": DATA_FILE, "offset": offset, "length": self.data.tell() - offset}
        for key, value in place.items():
            proto.external_data.add(key=key, value=str(value))
        self.initializers.append(proto)
        return name
