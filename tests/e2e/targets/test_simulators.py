"""--device simulator: the adapters for the vendors' runtimes, with no NPU."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest
from helpers import TARGETS, TINY_LLAMA, npuc, reseal, validate
from machines import write_machine

pytestmark = pytest.mark.skipif(len(TARGETS) < 5, reason="built without some targets")

SIMULATOR = ("--device", "simulator")
AMD = ("--target", "amd")
QNN = ("--target", "qnn", "--prefill-length", 16, "--max-seq-len", 64)
INTEL = ("--target", "intel")
VENDORS = [
    pytest.param(AMD, id="amd"),
    pytest.param(QNN, id="qualcomm", marks=pytest.mark.download),
    pytest.param(INTEL, id="intel", marks=pytest.mark.download),
]


def check_named(result, name):
    [check] = [each for each in result["checks"] if each["name"] == name]
    return check


@pytest.mark.parametrize(
    "flags",
    [
        *VENDORS,
        pytest.param((*AMD, "--npu"), id="amd npu"),
        pytest.param((*AMD, "--basic", "--runtime", "reference"), id="amd basic"),
        pytest.param(
            (*QNN, "--attention", "fused"), id="qualcomm fused", marks=pytest.mark.download
        ),
    ],
)
def test_the_runtime_gives_the_sources_logits(build, flags):
    # 0 is the source's pad token, and 2 ends a sequence.
    result = validate(
        build(TINY_LLAMA, *flags),
        TINY_LLAMA,
        *SIMULATOR,
        "--tokens",
        "0,5,0,2,9,2,0,7",
        "--decode",
        3,
    )
    run = result["device"]
    assert check_named(result, "device")["ok"] and run["where"].endswith("not an NPU")
    assert len(run["errors"]) == 4 and 0 < max(run["errors"]) < 0.03
    assert run["prompt_tokens"] == 5 and None not in (
        run["first_token_seconds"],
        run["tokens_per_second"],
    )


def output_projections(bundle):
    """The file, the offset and the size of each layer's."""
    if bundle.manifest["target"] != "qnn":
        blobs = [each for each in bundle.manifest["blobs"] if "o_proj" in each["name"]]
        return [(each["file"], each["offset"], each["size"]) for each in blobs]
    graph = onnx.load(bundle.folder / "context.onnx", load_external_data=False).graph
    places = [each.external_data for each in graph.initializer if "o_proj" in each.name]
    return [(each[0].value, int(each[1].value), int(each[2].value)) for each in places if each]


@pytest.mark.parametrize("flags", VENDORS)
def test_two_swapped_weights_fail(build, flags):
    bundle = build(TINY_LLAMA, *flags)
    (file, first, size), (_, second, _), *_ = output_projections(bundle)
    data = np.memmap(bundle.folder / file, mode="r+")
    one, other = data[first:][:size], data[second:][:size]
    one[:], other[:] = other.copy(), one.copy()
    data.flush()
    reseal(bundle.folder, bundle.manifest)
    result = validate(bundle, TINY_LLAMA, *SIMULATOR, exit_code=1)
    assert "above the limit" in check_named(result, "device")["failures"][0]["message"]


@pytest.mark.parametrize("flags", VENDORS)
def test_a_chat_of_two_turns_is_as_on_the_cpu(build, flags):
    folder = build(TINY_LLAMA, *flags).folder

    def chat(device):
        result = npuc(
            "run", folder, "--greedy", "--max-tokens", 3, "--device", device, input="Hi\nAnd you?\n"
        )
        assert result.stderr.startswith("running on")
        return result.stdout

    assert chat("simulator") == chat("cpu")


@pytest.mark.download
def test_only_the_runtime_finds_a_wrong_binary(export, build):
    import onnxruntime_qnn

    flags, source = (*QNN, "--qnn-provider", onnxruntime_qnn.get_library_path()), export()
    bundle, other = build(source, *flags), build(export(seed=1), *flags)
    for prepared in other.folder.glob("iterator_ctx*"):
        shutil.copy(prepared, bundle.folder)
    reseal(bundle.folder, bundle.manifest)
    result = validate(bundle, source, *SIMULATOR, "--decode", 2, exit_code=1)
    assert [each["name"] for each in result["checks"] if not each["ok"]] == ["device"]
    prefill, *decoded = result["device"]["errors"]
    assert prefill < 0.02 and min(decoded) > 0.1


@pytest.mark.download
def test_the_path_to_an_npu(build, tmp_path):
    """On x86, the provider of a recorded Snapdragon is the simulator."""
    folder = build(TINY_LLAMA, *QNN).folder
    variables = os.environ | write_machine("linux-snapdragon", tmp_path / "machine")
    said = json.loads(npuc("run", folder, "Hi", "--max-tokens", 2, "--json", env=variables).stdout)
    assert (said["device"], said["where"]) == ("npu", "the NPU (Qualcomm Snapdragon X)")
    report = npuc("validate", folder, "--device", "npu", env=variables).stdout
    assert all(
        each in report
        for each in ("not this machine", "onnxruntime-qnn 2.", "tokens/s", "verdict  PASS")
    )


@pytest.mark.download
def test_no_runtime_falls_back_to_the_cpu_unasked(build, tmp_path):
    import onnxruntime_qnn

    variables = os.environ | write_machine("linux-lunar-lake", tmp_path / "intel")
    folder = build(TINY_LLAMA, *INTEL).folder
    assert (
        "OpenVINO says"
        in npuc("run", folder, "Hi", "--device", "npu", env=variables, exit_code=2).stderr
    )
    # Without Qualcomm's own libraries, the provider loads but takes no node.
    alone = shutil.copy(onnxruntime_qnn.get_library_path(), tmp_path)
    result = validate(
        build(TINY_LLAMA, *QNN), None, *SIMULATOR, "--qnn-provider", alone, exit_code=1
    )
    assert "the QNN provider does not start" in result["first_failure"]["message"]


def test_a_bundle_cannot_name_a_library(build):
    bundle = build(TINY_LLAMA, *AMD)
    path = bundle.folder / "genai_config.json"
    config = json.loads(path.read_text())
    config["model"]["vision"] = {"session_options": {"custom_ops_library": "own.so"}}
    path.write_text(json.dumps(config))
    assert (
        "loads no bundle's libraries"
        in npuc("run", bundle.folder, "Hi", *SIMULATOR, exit_code=2).stderr
    )


def test_a_target_with_no_simulator(build):
    folder = build(TINY_LLAMA, "--target", "apple").folder
    assert "has no simulator" in npuc("validate", folder, *SIMULATOR, exit_code=2).stderr
