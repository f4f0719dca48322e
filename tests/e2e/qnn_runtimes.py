"""Runs a bundle of --target qnn. `python qnn_runtimes.py BUNDLE STEPS FOLDER MAX_LENGTH` does so on the simulator."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx


def stages_of(folder):
    config = json.loads((folder / "genai_config.json").read_text())
    return config["model"]["decoder"]["pipeline"][0], config["model"]


def open_in_fp32(file):
    """With fp32 in place of fp16, and with no accuracy_level."""
    import onnxruntime

    model = onnx.load(file)
    graph = model.graph
    half, single = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT
    attributes = [each for node in graph.node for each in node.attribute]
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.type.tensor_type.elem_type == half:
            value.type.tensor_type.elem_type = single
    for tensor in (*graph.initializer, *(each.t for each in attributes)):
        if tensor.data_type == half:
            wide = np.float32(onnx.numpy_helper.to_array(tensor))
            tensor.CopyFrom(onnx.numpy_helper.from_array(wide, tensor.name))
    for each in attributes:
        if (each.name, each.i) == ("to", half):
            each.i = single
        if each.name == "accuracy_level":
            each.i = 0
    return onnxruntime.InferenceSession(model.SerializeToString())


def logits_on_cpu(folder, steps):
    """Feeds the pipeline as onnxruntime-genai does, on ONNX Runtime's CPU provider and in fp32."""
    stages, model = stages_of(folder)
    sessions = {name: open_in_fp32(folder / stage["filename"]) for name, stage in stages.items()}
    window = model["decoder"]["sliding_window"]["window_size"]
    values = {"total_seq_len": np.int32([model["context_length"]])}
    for each in (each for session in sessions.values() for each in session.get_inputs()):
        if each.name.startswith("past"):
            values[each.name] = np.zeros(each.shape, np.float32)

    def run(tokens, start, length):
        padded = tokens + [model["pad_token_id"]] * (length - len(tokens))
        values.update(input_ids=np.int64([padded]), past_seq_len=np.int32([[start + length - 1]]))
        for name, stage in stages.items():
            if stage.get("run_on_prompt" if length > 1 else "run_on_token_gen", True):
                results = sessions[name].run(
                    stage["outputs"], {n: values[n] for n in stage["inputs"]}
                )
                for output, result in zip(stage["outputs"], results, strict=True):
                    past = "past_key_values." if output.endswith(("key", "value")) else "past."
                    values[output.replace("present.", past)] = result
        return values["logits"][0, len(tokens) - 1]

    prompt, *rest = steps
    rows = [run(prompt[i : i + window], i, window) for i in range(0, len(prompt), window)][-1:]
    return np.float64(rows + [run(step, len(prompt) + i, 1) for i, step in enumerate(rest)])


def copy_bundle(folder, scratch, edit_stage):
    """An overlay cannot reach a stage's options, so a copy stands for the bundle."""
    config = json.loads((folder / "genai_config.json").read_text())
    for name, stage in config["model"]["decoder"]["pipeline"][0].items():
        edit_stage(name, stage)
    shutil.copytree(folder, scratch, dirs_exist_ok=True)
    (scratch / "genai_config.json").write_text(json.dumps(config))
    return scratch


def without_provider(folder, scratch):
    """A folder that stock onnxruntime-genai runs on the CPU."""
    scratch.mkdir()
    return copy_bundle(folder, scratch, lambda _, stage: stage.pop("session_options", None))


def logits_in_genai(folder, steps, max_length):
    """A `max_length` of 0 leaves the bundle's own."""
    import onnxruntime_genai as genai

    model = genai.Model(str(folder))
    parameters = genai.GeneratorParams(model)
    if max_length:
        parameters.set_search_options(max_length=max_length)
    generator = genai.Generator(model, parameters)
    generator.append_tokens(np.int32(steps[0]))
    rows = [np.array(generator.get_logits())]
    for [token] in steps[1:]:
        generator.set_logits(np.float32(np.arange(rows[0].size) == token).reshape(rows[0].shape))
        generator.generate_next_token()
        rows.append(np.array(generator.get_logits()))
    return np.float64(rows).reshape(len(steps), -1)


def simulate(folder, steps, scratch, cwd="/", max_length=0):
    """The logits, and for each model of the NPU the provider's own trace, if it left one."""
    scratch.mkdir()
    command = [sys.executable, __file__, folder, json.dumps(steps), scratch, str(max_length)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    traces = {path.parent.name: json.loads(path.read_text()) for path in scratch.glob("*/*.json")}
    return np.load(scratch / "logits.npy"), traces


def encodings_of_weights(scratch):
    """After simulate(), how the provider has stored the matrix of each of its convolutions."""
    graphs = [
        json.loads(path.read_text())["graph"]
        for path in scratch.glob("graphs/*/*.json")
        if "tensor_log" not in path.name
    ]
    return [
        graph["tensors"][node["input_names"][1]]["quant_params"]["encoding"]
        for graph in graphs
        for node in graph["nodes"].values()
        if node["type"] == "Conv2d"
    ]


def main(folder, steps, scratch, max_length):
    import onnxruntime_genai as genai
    import onnxruntime_qnn as qnn

    def trace(name, stage):
        for provider in stage.get("session_options", {}).get("provider_options", []):
            provider["qnn"].update(
                enable_framework_op_trace="1", framework_op_trace_dir=str(scratch / name)
            )
            (graphs := scratch / "graphs" / name).mkdir(parents=True)
            provider["qnn"].update(dump_json_qnn_graph="1", json_qnn_graph_dir=str(graphs))

    genai.register_execution_provider_library(qnn.get_ep_name(), qnn.get_library_path())
    traced = copy_bundle(folder, scratch, trace)
    np.save(scratch / "logits.npy", logits_in_genai(traced, steps, max_length))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
