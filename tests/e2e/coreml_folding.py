"""Runs a package with coremltools alone, by folding its operators on constant inputs."""

import collections

import coremltools
import numpy as np
from coremltools.converters.mil import Builder
from coremltools.converters.mil.frontend.milproto.load import load
from coremltools.converters.mil.mil import Function
from coremltools.converters.mil.mil.ops.defs.iOS15 import reduction


def with_plain_bool(reduce):
    return lambda self: lambda x, axis, keepdims: reduce(x, axis=axis, keepdims=bool(keepdims))


# coremltools gives NumPy one of its own bools, which it no longer takes.
reduction.reduce_max.get_operator = with_plain_bool(np.max)
reduction.reduce_mean.get_operator = with_plain_bool(np.mean)


class Package:
    """Stands in for an MLModel. Loading checks the types."""

    def __init__(self, path):
        model = coremltools.models.MLModel(str(path), skip_model_load=True)
        self.spec = model.get_spec()
        self.main = load(self.spec, self.spec.specificationVersion, model.weights_dir).functions[
            "main"
        ]
        self.block = self.spec.mlProgram.functions["main"].block_specializations["CoreML8"]
        self.census = collections.Counter(each.type for each in self.block.operations)
        self.matrices = {}

    def get_spec(self):
        return self.spec

    def matrix(self, op):
        if op not in self.matrices:
            self.matrices[op] = op.materialized_val_inference()
        return self.matrices[op]

    def fold(self, op, values):
        if op.op_type.startswith("constexpr_"):
            return [self.matrix(op)]
        if op.op_type == "const":
            return [op.outputs[0].val]
        inputs = {
            name: [values[each] for each in var] if isinstance(var, list | tuple) else values[var]
            for name, var in op.inputs.items()
        }
        # coremltools does not fold this one.
        if op.op_type == "silu":
            x = np.float64(inputs["x"])
            return [np.float16(x * (1 + np.tanh(x / 2)) / 2)]
        with Function({}, opset_version=coremltools.target.iOS18):
            results = getattr(Builder, op.op_type)(**inputs)
        results = results if isinstance(results, list | tuple) else [results]
        assert [each.sym_type for each in results] == [each.sym_type for each in op.outputs]
        return [each.val for each in results]

    def predict(self, feeds):
        values = {var: feeds[name] for name, var in self.main.inputs.items()}
        for op in self.main.operations:
            for var, value in zip(op.outputs, self.fold(op, values), strict=True):
                assert isinstance(value, str) or np.isfinite(value).all(), op.name
                values[var] = value
        return {
            name: values[var]
            for name, var in zip(self.block.outputs, self.main.outputs, strict=True)
        }
