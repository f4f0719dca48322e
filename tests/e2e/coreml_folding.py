"""Runs a package with coremltools alone, by folding its operators on constant inputs."""

import collections

import coremltools
import numpy as np
from coremltools.converters.mil import Builder
from coremltools.converters.mil.frontend.milproto.load import load
from coremltools.converters.mil.mil import Function, types
from coremltools.converters.mil.mil.ops.defs.iOS15 import reduction


def with_plain_bool(reduce):
    return lambda self: lambda x, axis, keepdims: reduce(x, axis=axis, keepdims=bool(keepdims))


# coremltools gives NumPy one of its own bools, which it no longer takes.
reduction.reduce_max.get_operator = with_plain_bool(np.max)
reduction.reduce_mean.get_operator = with_plain_bool(np.mean)
reduction.reduce_sum.get_operator = with_plain_bool(np.sum)


class Package:
    """Stands in for an MLModel. Loading checks the types of all functions. A state is a dict of arrays."""

    def __init__(self, path, function_name=None, **_):
        model = coremltools.models.MLModel(
            str(path), skip_model_load=True, function_name=function_name
        )
        self.spec = model.get_spec()
        self.program = load(self.spec, self.spec.specificationVersion, model.weights_dir)
        name = function_name or self.spec.description.defaultFunctionName or "main"
        self.main = self.program.functions[name]
        self.block = self.spec.mlProgram.functions[name].block_specializations["CoreML8"]
        self.census = collections.Counter(each.type for each in self.block.operations)
        self.matrices = {}

    def make_state(self):
        return {
            name: np.zeros(var.shape, np.float16)
            for name, var in self.main.inputs.items()
            if types.is_state(var.sym_type)
        }

    def get_spec(self):
        return self.spec

    def matrix(self, op):
        if op not in self.matrices:
            self.matrices[op] = op.materialized_val_inference()
        return self.matrices[op]

    def fold(self, op, values, state):
        if op.op_type == "coreml_update_state":
            state[op.state.name] = values[op.value]
            return [values[op.value]]
        if op.op_type == "read_state":
            return [state[op.input.name]]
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
        for result, declared in zip(results, op.outputs, strict=True):
            assert types.is_compatible_type(result.sym_type, declared.sym_type), op.name
        return [each.val for each in results]

    def predict(self, feeds, state=()):
        assert feeds.keys() == self.main.inputs.keys() - set(state)
        values = {self.main.inputs[name]: value for name, value in feeds.items()}
        for op in self.main.operations:
            for var, value in zip(op.outputs, self.fold(op, values, state), strict=True):
                assert isinstance(value, str) or (np.asarray(value) < np.inf).all(), op.name
                values[var] = value
        return {
            name: values[var]
            for name, var in zip(self.block.outputs, self.main.outputs, strict=True)
        }
