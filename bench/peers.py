"""Loads and saves an export with another tool: peers.py TOOL INPUT_FOLDER OUTPUT_FOLDER."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

DATA = "model.onnx.data"
NO_PREPACKING = "ONNX Runtime, no prepacking"


def with_onnx_ir(source: Path, target: Path) -> None:
    import onnx_ir

    onnx_ir.save(onnx_ir.load(source), target, external_data=DATA)


def with_onnx(source: Path, target: Path) -> None:
    import onnx

    onnx.save(onnx.load(source), target, save_as_external_data=True, location=DATA)


def with_onnx_runtime(source: Path, target: Path, prepacks: bool = True) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", DATA
    )
    options.add_session_config_entry("session.disable_prepacking", "0" if prepacks else "1")
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def with_onnxslim(source: Path, target: Path) -> None:
    import onnxslim

    onnxslim.slim(str(source), str(target), save_as_external_data=True)


PEERS: dict[str, Callable[[Path, Path], None]] = {
    "onnx-ir": with_onnx_ir,
    "onnx": with_onnx,
    "ONNX Runtime": with_onnx_runtime,
    # By default it also prepares its kernels, which the file that it saves does not need.
    NO_PREPACKING: partial(with_onnx_runtime, prepacks=False),
    "onnxslim": with_onnxslim,
}

if __name__ == "__main__":
    source, target = map(Path, sys.argv[2:])
    target.mkdir()
    PEERS[sys.argv[1]](source / "model.onnx", target / "model.onnx")
