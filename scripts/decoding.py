"""Runs an export or a bundle on stock ONNX Runtime, for the tests and the benchmark."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]
OPS_LIBRARY = Path(__file__).resolve().parent.parent / "build/lib/libnpuc_ops.so"
# NumPy has no bfloat16, so such a cache is held as its bits.
TYPES = {
    "tensor(float)": (np.float32, 1),
    "tensor(float16)": (np.float16, 10),
    "tensor(bfloat16)": (np.uint16, 16),
}


def open_session(model_file: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    for header in model_file.parent.glob("*.pb.bin"):
        options.add_session_config_entry("external_data_file", str(header.resolve()))
        options.register_custom_ops_library(str(OPS_LIBRARY))
    return onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])


class Decoding:
    """One batch of sequences, with its KV cache."""

    def __init__(self, folder: Path) -> None:
        config = folder / "genai_config.json"
        decoder = json.loads(config.read_text())["model"]["decoder"] if config.exists() else {}
        self.session = open_session(folder / decoder.get("filename", "model.onnx"))
        self.head_size: int = decoder.get("head_size", 0)
        self.inputs = {each.name: each for each in self.session.get_inputs()}
        names = [each.name for each in self.session.get_outputs()]
        # The last step's outputs, but for the logits and the cache.
        self.others: dict[str, Any] = {
            name: None for name in names if name != "logits" and not name.startswith("present.")
        }
        self.reset()

    def reset(self, batch: int = 1, capacity: int = 0) -> None:
        """With a capacity, past and present share one buffer of that length."""
        self.mask: Array = np.zeros((batch, 0), np.int64)
        self.shares_buffer = capacity > 0
        self.cache: dict[str, Any] = {}
        for name, each in self.inputs.items():
            if name.startswith("past_key_values."):
                size = each.shape[3] if isinstance(each.shape[3], int) else self.head_size
                dtype, element = TYPES[each.type]
                zeros = np.zeros((batch, each.shape[1], capacity, size), dtype)
                self.cache[name] = onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(
                    zeros, element
                )
            elif name.startswith("past."):
                zeros = np.zeros((batch, *each.shape[1:]), TYPES[each.type][0])
                self.cache[name] = onnxruntime.OrtValue.ortvalue_from_numpy(zeros)

    def step(self, tokens: Array, mask: Array | None = None) -> Array:
        """The logits [batch, positions, vocabulary]. `mask` marks padding on the right."""
        self.mask = np.hstack([self.mask, np.ones_like(tokens) if mask is None else mask])
        positions = (self.mask.cumsum(axis=1) - 1)[:, -tokens.shape[1] :].copy()
        if "position_ids" in self.inputs and len(self.inputs["position_ids"].shape) == 3:
            # M-RoPE has three streams of positions, which are alike for a text.
            positions = np.stack([positions] * 3)
        feeds = {"input_ids": tokens.copy(), "attention_mask": self.mask, "position_ids": positions}
        binding = self.session.io_binding()
        for name in feeds.keys() & self.inputs.keys():
            binding.bind_cpu_input(name, feeds[name])
        binding.bind_output("logits")
        for name, past in self.cache.items():
            binding.bind_ortvalue_input(name, past)
            present = "present." + name.partition(".")[2]
            if self.shares_buffer:
                binding.bind_ortvalue_output(present, past)
            else:
                binding.bind_output(present)
        for name in self.others:
            binding.bind_output(name)
        self.session.run_with_iobinding(binding)
        logits, *rest = binding.get_outputs()
        presents, others = rest[: len(self.cache)], rest[len(self.cache) :]
        self.others = {name: each.numpy() for name, each in zip(self.others, others, strict=True)}
        if not self.shares_buffer:
            self.cache = dict(zip(self.cache, presents, strict=True))
        return np.array(logits.numpy(), np.float64)
