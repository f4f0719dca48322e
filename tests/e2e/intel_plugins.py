"""Runs a bundle on OpenVINO's own plugins. Under Wine, `python intel_plugins.py BUNDLE PLATFORM` compiles it."""

import json
import os
import sys
from pathlib import Path

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import numpy as np
import openvino

# By default the CPU plugin rounds activations and the cache to 8 bits.
IN_FP32 = dict(INFERENCE_PRECISION_HINT="f32", KV_CACHE_PRECISION="f32", DYNAMIC_QUANTIZATION_GROUP_SIZE="0")  # fmt: skip
# The NPU plugin chooses these when it has a device. Otherwise it would unpack the weights to fp16.
PACKED = dict(NPUW_DQ="YES", NPUW_DQ_FULL="NO", NPUW_DCOFF_TYPE="", NPUW_DCOFF_SCALE="NO")
STATIC = PACKED | dict(NPU_USE_NPUW="YES", NPUW_LLM="YES", NPUW_LLM_BATCH_DIM=0, NPUW_LLM_SEQ_LEN_DIM=2)  # fmt: skip
SHORT = STATIC | dict(NPUW_DEVICES="CPU", NPUW_LLM_MAX_PROMPT_LEN=128, NPUW_LLM_MIN_RESPONSE_LEN=64)
PATHS = {
    "cpu": None,
    "npu": SHORT | dict(NPUW_LLM_PREFILL_HINT="STATIC"),
    "npu in chunks": SHORT | dict(NPUW_LLM_PREFILL_HINT="DYNAMIC", NPUW_LLM_PREFILL_CHUNK_SIZE=64),
}


def last_logits(folder, steps, path, **properties):
    """For each step of token ids, on a path of PATHS."""
    core = openvino.Core()
    core.set_property("CPU", IN_FP32)
    model = core.read_model(folder / "openvino_model.xml")
    mixers = ("ScaledDotProductAttention", "GroupConvolution", "Softmax")
    layers = [
        op
        for op in model.get_ops()
        if op.get_type_name() in mixers and "router" not in op.friendly_name
    ]
    if PATHS[path] and len(layers) < 5:
        properties["NPUW_ONLINE_KEEP_BLOCKS"] = "2"
    device = ("NPU", PATHS[path] | properties) if PATHS[path] else ("CPU",)
    request = core.compile_model(model, *device).create_infer_request()
    rows, seen = [], 0
    for step in steps:
        positions = np.arange(seen, seen + len(step))
        seen += len(step)
        feeds = dict(input_ids=step, attention_mask=np.ones(seen), position_ids=positions)
        feeds = {name: np.int64([row]) for name, row in feeds.items()}
        rows.append(request.infer(feeds | dict(beam_idx=np.int32([0])))["logits"][0, -1])
    return np.float64(rows)


if __name__ == "__main__":
    folder, platform = sys.argv[1:]
    core = openvino.Core()
    model = core.read_model(f"{folder}/openvino_model.xml")
    properties = dict(NPU_COMPILER_TYPE="PLUGIN", NPU_PLATFORM=platform)
    if model.get_variables():
        properties |= STATIC | dict(NPUW_DEVICES="NPU", NPU_COMPILER_DYNAMIC_QUANTIZATION="YES")
    else:
        length = json.loads(Path(folder, "manifest.json").read_bytes())["options"]["max_seq_len"]
        model.reshape({each: [1, length] for each in model.inputs})
    core.compile_model(model, "NPU", properties)
    print("accepted")


def flags_for_same_weights(bundle):
    """With these, another target rounds its weights as Intel's `bundle` has them."""
    flags = ["--symmetric", "--block-size", bundle.manifest["options"]["block_size"]]
    for miss in bundle.of_pass("quantize")["missed"]:
        assert miss["count"] == len(miss["nodes"])
        flags += [f"--keep-float=^{node}$" for node in miss["nodes"]]
    return flags
