"""Seeded decoders that are no Llama."""

import dataclasses

import numpy as np
from onnx import TensorProto, helper

from scripts.seeded_decoder import MICROSOFT, Builder


class Experts(Builder):
    """gpt-oss's MLP: 4 experts, of which 2 are chosen."""

    def mlp(self, name, x):
        spec = self.spec
        router = self.project(f"{name}/router", x, spec.hidden, 4, True)
        operands = [
            x,
            self.node("Reshape", f"{name}/flat", [router, self.integers(f"{name}.flat", [-1, 4])]),
        ]
        zero_points = []
        for fc, k, n in (
            (1, spec.hidden, 2 * spec.intermediate),
            (2, spec.intermediate, spec.hidden),
        ):
            quants, scales, *zeros = self.matrix(f"{name}/fc{fc}", k, 4 * n)
            for tensor in self.initializers[-2 - len(zeros) :]:
                tensor.dims[:] = [4, n, np.prod(tensor.dims[1:])]
            operands += [
                quants,
                scales,
                self.random(f"{name}/fc{fc}.bias", [4, n], spec.dtype, -1, 1),
            ]
            zero_points += zeros
        return self.node(
            "QMoE", f"{name}/experts", [*operands, "", "", "", *zero_points], domain=MICROSOFT, k=2,
            activation_type="swiglu", swiglu_fusion=1, swiglu_limit=1.5, activation_alpha=1.702,
            activation_beta=1.0, normalize_routing_weights=1, expert_weight_bits=4, block_size=spec.block,
        )  # fmt: skip


class Granite(Builder):
    """A factor behind each branch."""

    def add_and_norm(self, name, residual, x, keep_sum):
        factor = self.random(f"{name}.factor", [], self.spec.dtype, 0.22, 0.22)
        return super().add_and_norm(
            name, residual, self.node("Mul", f"{name}/scaled", [factor, x]), keep_sum
        )


class Gemma4(Builder):
    """Takes embeddings and an input for each layer. Odd layers have heads twice as large, and the
    last two layers have no cache of their own, but read that of the two before."""

    per_layer = 32

    def embedding(self, head):
        return "inputs_embeds"

    def tables(self):
        for size in (self.spec.head_size, 2 * self.spec.head_size):
            angles = np.outer(np.arange(self.spec.context), 1e4 ** -np.linspace(0, 1, size // 2))
            for name, table in (("cos", np.cos(angles)), ("sin", np.sin(angles))):
                self.tensor(
                    f"{name}{size}", angles.shape, self.spec.dtype, lambda _, t=table: t.ravel()
                )

    def layer(self, index, x, residual):
        usual = self.spec
        self.spec = dataclasses.replace(usual, head_size=usual.head_size << index % 2)
        result = super().layer(index, x, residual)
        self.spec = usual
        return result

    def attention(self, index, x):
        start = len(self.nodes)
        result = super().attention(index, x)
        for node in self.nodes[start:]:
            node.input[:] = [
                f"{n}{self.spec.head_size}" if n in ("cos", "sin") else n for n in node.input
            ]
        if index >= self.spec.layers - 2:
            donor = next(
                node for node in self.nodes if node.name == f"layers.{index - 2}/attention"
            )
            self.nodes[-1].input[1:5] = donor.input[1:5]
            self.nodes[start:] = [
                n for n in self.nodes[start:] if n.name.split("/")[1][:2] not in ("k_", "v_")
            ]
        return result

    def add_and_norm(self, name, residual, x, keep_sum):
        if "input_norm" not in name:
            return super().add_and_norm(name, residual, x, keep_sum)
        spec, wide = self.spec, self.norm_dtype
        x = self.norm(
            f"{name}/mlp_norm", self.cast(f"{name}/mlp", x, spec.dtype, wide), spec.hidden
        )
        residual = self.node("Add", f"{name}/sum", [residual, x])
        x = self.cast(f"{name}/gate", residual, wide, spec.dtype)
        x = self.project(f"{name}/gate_proj", x, spec.hidden, self.per_layer, False)
        layer = self.integers(f"{name}.layer", int(name.split(".")[1].split("/")[0]) - 1)
        given = self.node("Gather", f"{name}/given", ["per_layer_inputs", layer], axis=2)
        x = self.node(
            "Mul",
            f"{name}/gated",
            [self.node("Gelu", f"{name}/gelu", [x], approximate="tanh"), given],
        )
        x = self.project(f"{name}/per_layer_proj", x, self.per_layer, spec.hidden, False)
        return super().add_and_norm(name, residual, x, keep_sum)

    def interface(self):
        spec = self.spec
        inputs, outputs = super().interface()
        for values in (inputs, outputs):
            del values[-4:]
            for value in (each for each in values if each.name.endswith(("key", "value"))):
                value.type.tensor_type.shape.dim[3].dim_value <<= int(value.name.split(".")[1]) % 2
        shapes = {"inputs_embeds": [spec.hidden], "per_layer_inputs": [spec.layers, self.per_layer]}
        inputs[:1] = [
            helper.make_tensor_value_info(n, TensorProto.FLOAT16, ["batch", "sequence", *s])
            for n, s in shapes.items()
        ]
        return inputs, outputs
