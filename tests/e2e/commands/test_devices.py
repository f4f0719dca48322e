"""npuc devices, and the default target and device, on recorded machines with nothing installed."""

import json
import os

import pytest
from helpers import TARGETS, TINY_LLAMA, contents, npuc
from machines import MACHINES, write_files, write_machine

from python import npuc as package

pytestmark = pytest.mark.skipif(len(TARGETS) < 5, reason="built without some targets")

# The chip, the flags that compile takes, and a word of why it cannot be run on.
EXPECTED = {
    "linux-strix": ("Strix", "--target ryzenai --strategy npu", None),
    "linux-halo-no-driver": ("Strix Halo", "--target ryzenai --strategy npu", "no driver"),
    "linux-phoenix": ("Phoenix or Hawk Point", None, "no language models"),
    "linux-lunar-lake": ("Lunar Lake", "--target openvino", None),
    "linux-snapdragon": ("Snapdragon X", "--target qnn --chip x-elite", None),
    "linux-other-hexagon": ("Hexagon", None, "does not know"),
    "wsl-ryzen": ("Ryzen AI", "--target ryzenai", "WSL"),
    "wsl-core-ultra": ("Core Ultra", "--target openvino", "WSL"),
    "wsl-snapdragon": ("Snapdragon X", "--target qnn --chip x-elite", "WSL"),
    "windows-krackan": ("Krackan", "--target ryzenai", None),
    "windows-aie4": ("aie4", None, "no kernels"),
    "windows-meteor-lake-no-driver": ("Meteor Lake", "--target openvino", "no driver"),
    "windows-x-elite": ("Snapdragon X", "--target qnn --chip x-elite", None),
    "windows-x2-elite": ("Snapdragon X2", "--target qnn --chip x2-elite", None),
    "mac-m3": ("M3 Pro", "--target coreml", "coreml_chat.py"),
}
QUESTION = ("Hello", "--max-tokens", 4)


@pytest.fixture
def on(fresh):
    def run(machine, *arguments, exit_code=0, **variables):
        environment = write_machine(machine, fresh("machine")) | variables
        return npuc(*arguments, env=environment, exit_code=exit_code, input="")

    return run


@pytest.mark.parametrize("machine", MACHINES)
def test_the_npu_is_found(on, machine):
    found = json.loads(on(machine, "devices", "--json").stdout)
    text = on(machine, "devices").stdout
    assert machine.startswith(found["system"][:3]) and "not this machine" in text
    if machine not in EXPECTED:
        assert found["devices"] == [] and "no NPU was found" in text
        return
    [device], (chip, flags, problem) = found["devices"], EXPECTED[machine]
    assert (device["chip"], device["flags"], device["supported"]) == (chip, flags, bool(flags))
    assert problem in device["problem"] if problem else device["problem"] is None
    assert all(each in text for each in (chip, flags or "", problem or ""))


def test_the_real_machine_can_be_asked(monkeypatch):
    monkeypatch.delenv("NPUC_MACHINE")
    monkeypatch.setattr(package._command, "PROGRAM", npuc("--version").args[0])
    found = package.devices()
    assert (found["system"], found["release"]) in [
        (each, os.uname().release) for each in ("linux", "wsl")
    ]


@pytest.mark.parametrize(
    ("machine", "variable", "value", "library", "remedy"),
    [
        ("linux-lunar-lake", "VIRTUAL_ENV", "", "lib/python3.12/site-packages/openvino/libs/libopenvino_c.so.2641", "pip install"),
        ("linux-lunar-lake", "INTEL_OPENVINO_DIR", "", "runtime/lib/intel64/libopenvino_c.so", "pip install"),
        ("linux-snapdragon", "PATH", "bin", "lib/python3.11/site-packages/onnxruntime_qnn/libonnxruntime_providers_qnn.so", "pip install onnxruntime-qnn"),
        ("linux-snapdragon", "HOME", "", ".local/lib/python3.13/site-packages/onnxruntime_qnn/libonnxruntime_providers_qnn.so", "pip install onnxruntime-qnn"),
        ("linux-strix", "RYZEN_AI_INSTALLATION_PATH", "", "deployment/lib/libonnxruntime_providers_ryzenai.so", "Ryzen AI Software"),
        ("linux-strix", "RYZENAI_EP_PATH", "provider.so", "provider.so", "Ryzen AI Software"),
        ("windows-krackan", "ProgramFiles", "", "RyzenAI/1.8.0/deployment/dyn_bins.zip", "Ryzen AI Software"),
    ],
)  # fmt: skip
def test_the_vendors_software_is_found(on, tmp_path, machine, variable, value, library, remedy):
    def installed(**variables):
        [device] = json.loads(on(machine, "devices", "--json", **variables).stdout)["devices"]
        return [each["path"] for each in device["software"] if each["installed"]]

    assert installed() == [] and remedy in on(machine, "devices").stdout
    folder = write_files(tmp_path / "安装 folder", {library: "", "bin/python3": ""})
    assert installed(**{variable: str(folder / value)}) == [str(folder / library)]


def test_a_machines_texts_stay_text_and_a_bad_recording_is_named(tmp_path):
    def devices(text, exit_code):
        variables = {"NPUC_MACHINE": str(write_files(tmp_path, {"hardware.json": text}))}
        result = npuc("devices", env=variables, exit_code=exit_code)
        return result.stdout + result.stderr

    assert "\x1b" not in devices(r'{"system": "macos", "processor": "Apple \u001b[2J"}', 0)
    for text in ("{", '{"system": "plan9"}', '{"system": "linux", "devices": [{"id": 1}]}'):
        assert "hardware.json" in devices(text, 2)
    assert (
        "is not a folder"
        in npuc("devices", env={"NPUC_MACHINE": str(tmp_path / "no")}, exit_code=2).stderr
    )


@pytest.mark.parametrize(
    ("machine", "flags", "same_as", "said"),
    [
        ("linux-none", "", "--target ryzenai", None),
        ("linux-strix", "", "--target ryzenai --strategy npu", "(AMD Strix), npuc chose --target ryzenai --strategy npu"),
        ("linux-strix", "--basic", "--target ryzenai --basic", "npuc chose --target ryzenai\n"),
        ("linux-strix", "--target amd", "--target ryzenai", None),
        ("linux-phoenix", "", "--target ryzenai", "runs no language models"),
        ("wsl-ryzen", "", "--target ryzenai", "npuc chose"),
        ("windows-x2-elite", "", "--target qnn --chip x2-elite", "npuc chose"),
        ("windows-x2-elite", "--chip x-elite", "--target qnn", "npuc chose"),
        ("mac-m3", "", "--target coreml", "(Apple M3 Pro)"),
        ("linux-lunar-lake", "", "--target openvino", "npuc chose"),
        ("linux-lunar-lake", "--parts 2", "--target openvino", "it is for --target qnn"),
        ("linux-lunar-lake", "--npu-layers 1", "--target ryzenai --npu-layers 1", "since --npu-layers was given"),
        ("linux-lunar-lake", "--npu", "--target ryzenai --npu", "add --target openvino"),
        ("linux-lunar-lake", "--eager", "--target ryzenai", "since --eager was given"),
    ],
)  # fmt: skip
def test_compile_is_for_this_machine(on, tmp_path, machine, flags, same_as, said):
    def build(machine, folder, flags):
        output = on(machine, "compile", TINY_LLAMA, "-o", folder, *flags.split()).stdout
        # A warning is part of the report.
        files = {
            name: data
            for name, data in contents(folder).items()
            if name not in ("report.json", "manifest.json")
        }
        return output, files

    output, chosen = build(machine, tmp_path / "chosen", flags)
    assert said in output if said else "this machine" not in output
    assert chosen == build("linux-none", tmp_path / "named", same_as)[1]


def test_a_failed_build_names_the_chosen_target(on, tmp_path):
    assert (
        "--target openvino"
        in on("linux-lunar-lake", "compile", tmp_path / "no", "--dry-run", exit_code=2).stderr
    )


@pytest.mark.parametrize(
    ("machine", "flags", "exit_code", "reason"),
    [
        ("linux-lunar-lake", "--target qnn", 3, "this machine has Intel Lunar Lake"),
        ("linux-lunar-lake", "--target openvino", 3, "OpenVINO is not installed; pip install"),
        ("linux-lunar-lake", "--target onnx", 2, "not for an NPU"),
        ("linux-halo-no-driver", "--target amd --npu", 3, "no driver"),
        ("linux-strix", "--target amd", 2, "hybrid, which needs Windows"),
        ("linux-strix", "--npu --runtime reference", 2, "--runtime reference"),
        ("linux-strix", "--npu", 3, "RyzenAI provider is not installed"),
        ("wsl-snapdragon", "--target qnn", 3, "WSL has no access"),
        ("mac-m3", "--target apple", 3, "no adapter for Core ML"),
    ],
)
def test_only_a_plain_run_falls_back(on, build, machine, flags, exit_code, reason):
    folder = build(TINY_LLAMA, *flags.split()).folder
    result = on(machine, "run", folder, *QUESTION)
    assert result.stderr.startswith("running on the CPU, since") and reason in result.stderr
    assert result.stdout == on(machine, "run", folder, *QUESTION, "--device", "cpu").stdout
    for command in (("run", folder, "Hello"), ("validate", folder, "--against", TINY_LLAMA)):
        refused = on(machine, *command, "--device", "npu", exit_code=exit_code)
        assert reason in refused.stderr and refused.stdout == ""


def test_a_runtime_that_does_not_load_leaves_the_cpu(on, build, tmp_path):
    folder = build(TINY_LLAMA, "--npu").folder
    broken = {"RYZENAI_EP_PATH": str(write_files(tmp_path, {"provider.so": ""}) / "provider.so")}
    said = json.loads(on("linux-strix", "run", folder, *QUESTION, "--json", **broken).stdout)
    assert said["device"] == "cpu" and "provider.so" in said["where"] and len(said["tokens"]) == 4
    report = on("linux-strix", "validate", folder, "--device", "npu", exit_code=1, **broken).stdout
    assert "driver   amdxdna" in report and "verdict  FAIL: the runtime does not load" in report


def test_with_no_npu_only_a_named_device_is_mentioned(on, build):
    folder = build(TINY_LLAMA).folder
    assert "running on" not in on("linux-none", "run", folder, *QUESTION).stderr
    assert (
        "running on the CPU\n"
        in on("linux-none", "run", folder, *QUESTION, "--device", "cpu").stderr
    )
    assert (
        "has no NPU" in on("linux-none", "run", folder, "Hi", "--device", "npu", exit_code=3).stderr
    )
