"""Runs a bundle of --target qnn. `python qnn_runtimes.py BUNDLE STEPS FOLDER` does so on the simulator."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np


def stages_of(folder):
    config = json.loads((folder / "genai_config.json").read_text())
    return config["model"]["decoder"]["pipeline"][0], config["model"]


def logits_on_cpu(folder, steps):
    """Feeds the pipeline as onnxruntime-genai does, on ONNX Runtime's CPU provider."""
    from scripts.decoding import TYPES, open_session

    stages, model = stages_of(folder)
    sessions = {name: open_session(folder / stage["filename"]) for name, stage in stages.items()}
    window = model["decoder"]["sliding_window"]["window_size"]
    values = {"total_seq_len": np.int32([model["context_length"]])}
    for each in (each for session in sessions.values() for each in session.get_inputs()):
        if each.name.startswith("past_key_values."):
            values[each.name] = np.zeros(each.shape, TYPES[each.type][0])

    def run(tokens, start, length):
        padded = tokens + [model["pad_token_id"]] * (length - len(tokens))
        values.update(input_ids=np.int64([padded]), past_seq_len=np.int32([[start + length - 1]]))
        for name, stage in stages.items():
            if stage.get("run_on_prompt" if length > 1 else "run_on_token_gen", True):
                results = sessions[name].run(
                    stage["outputs"], {n: values[n] for n in stage["inputs"]}
                )
                for output, result in zip(stage["outputs"], results, strict=True):
                    values[output.replace("present.", "past_key_values.")] = result
        return values["logits"][0, len(tokens) - 1]

    prompt, *rest = steps
    rows = [run(prompt[i : i + window], i, window) for i in range(0, len(prompt), window)][-1:]
    return np.float64(rows + [run(step, len(prompt) + i, 1) for i, step in enumerate(rest)])


def simulate(folder, steps, scratch, cwd="/"):
    """The logits, and for each model of the NPU the provider's own trace, if it left one."""
    scratch.mkdir()
    command = [sys.executable, __file__, folder, json.dumps(steps), scratch]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    traces = {path.parent.name: json.loads(path.read_text()) for path in scratch.glob("*/*.json")}
    return np.load(scratch / "logits.npy"), traces


def main(folder, steps, scratch):
    import onnxruntime_genai as genai
    import onnxruntime_qnn as qnn

    # An overlay cannot reach a stage's options, so a folder of links stands for the bundle.
    config = json.loads((folder / "genai_config.json").read_text())
    for name, stage in config["model"]["decoder"]["pipeline"][0].items():
        for provider in stage.get("session_options", {}).get("provider_options", []):
            provider["qnn"].update(
                enable_framework_op_trace="1", framework_op_trace_dir=str(scratch / name)
            )
    for file in folder.iterdir():
        if file.name != "genai_config.json":
            (scratch / file.name).hardlink_to(file)
    (scratch / "genai_config.json").write_text(json.dumps(config))

    genai.register_execution_provider_library(qnn.get_ep_name(), qnn.get_library_path())
    model = genai.Model(str(scratch))
    generator = genai.Generator(model, genai.GeneratorParams(model))
    generator.append_tokens(np.int32(steps[0]))
    rows = [np.array(generator.get_logits())]
    for [token] in steps[1:]:
        generator.set_logits(np.float32(np.arange(rows[0].size) == token).reshape(rows[0].shape))
        generator.generate_next_token()
        rows.append(np.array(generator.get_logits()))
    np.save(scratch / "logits.npy", np.float64(rows).reshape(len(steps), -1))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]), Path(sys.argv[3]))
