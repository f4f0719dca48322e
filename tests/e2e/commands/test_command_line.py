import json
import os
import pty
import random
import re
import subprocess

import pytest
from helpers import NPUC, TARGETS, TINY_LLAMA, npuc, refused


def test_the_table(tmp_path):
    out = npuc("compile", TINY_LLAMA, "-o", tmp_path / "out", "--time-passes").stdout
    assert ["hybrid_llm_ssmlp", "4"] in [line.split()[:2] for line in out.splitlines()]
    assert "offloaded 5/5 layers" in out


def test_the_first_screen_has_what_matters_and_v_has_the_rest(tmp_path):
    brief, full = (
        npuc("compile", TINY_LLAMA, "-o", tmp_path / "my bundle", "--force", *flags).stdout
        for flags in ([], ["-v"])
    )
    report = json.loads((tmp_path / "my bundle/report.json").read_text())
    for each in report["passes"]:
        assert f"\n{each['name']} " in full
        assert (f"\n{each['name']} " in brief) == bool(each["replaced"] or each["missed"])
    assert all(each in full for each in report["warnings"])
    assert "lacks AMD's kernel bins" in brief and "computes in bf16" not in brief
    assert brief.startswith("wrote ")
    command = brief.split("\nnext: ")[1].splitlines()[0].replace("npuc ", f"{NPUC} ")
    subprocess.run(command, shell=True, check=True, input="", text=True)


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("onnx", "--kernels v2"),
        ("qnn", "--npu-layers 1"),
        ("ryzenai", "--palettize 4"),
        ("onnx", "--prefill-length 64"),
        ("qnn", "--strategy npu"),
        ("coreml", "--calibrate"),
        ("coreml", "--prefill-length 8 --stateless"),
    ],
)
def test_a_flag_that_the_target_does_not_use_is_named(target, flags):
    if target not in TARGETS:
        pytest.skip(f"this build has no target {target}")
    output = npuc("compile", TINY_LLAMA, "--dry-run", "--target", target, *flags.split()).stdout
    assert any(
        each.startswith("warning: ") and flags.split()[0] in each for each in output.splitlines()
    )


def test_a_gate_is_never_ignored():
    result = npuc(
        "compile", TINY_LLAMA, "--dry-run", "--target", "onnx", "--min-offload", 90, exit_code=2
    )
    assert "takes no --min-offload" in result.stderr


def test_help_opens_with_examples_and_groups_the_targets():
    assert "onnx_utils" not in npuc("--help").stdout.split("SUBCOMMANDS")[0]
    for command in ([], ["compile"], ["run"], ["validate"], ["eval"], ["inspect"], ["diff"]):
        assert "Examples:" in npuc(*command, "--help").stdout.strip().splitlines()[:4]
    headings = re.findall(r"--target (\w+)\):", npuc("compile", "--help").stdout)
    assert headings == [each for each in TARGETS if each != "onnx"]


def test_a_dry_run_writes_nothing_and_gives_the_same_report(tmp_path, build):
    result = npuc("compile", TINY_LLAMA, "-o", tmp_path / "out", "--dry-run", "--json")
    assert not any(tmp_path.iterdir())
    assert json.loads(result.stdout) == build(TINY_LLAMA).report


def test_the_ir_is_dumped_after_each_pass(tmp_path):
    npuc("compile", TINY_LLAMA, "--dry-run", "--dump-ir", tmp_path)
    [before], [after] = (tmp_path.glob(f"*-{n}.txt") for n in ("normalize_gqa", "hybrid_llm_ssmlp"))
    assert [dump.read_text().count("com.ryzenai.SSMLP(") for dump in (before, after)] == [0, 4]


def test_progress_is_shown_on_a_terminal_only(tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run([NPUC, "compile", TINY_LLAMA, "-o", tmp_path / "a"], stderr=theirs, check=True)
    assert b"iB/s" in os.read(ours, 4096)
    assert npuc("compile", TINY_LLAMA, "-o", tmp_path / "b").stderr == ""


def test_no_damage_to_the_graph_crashes(export):
    path = export() / "model.onnx"
    original, rng = path.read_bytes(), random.Random(0)
    for _ in range(300):
        data = bytearray(original)
        data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data)
        result = subprocess.run([NPUC, "compile", path, "--dry-run"], capture_output=True)
        assert result.returncode in (0, 1, 2), result.stderr


def test_bad_usage(tmp_path, build):
    assert "No such file" in refused(tmp_path / "absent", tmp_path / "out")
    assert "already compiled" in refused(build(TINY_LLAMA).folder, tmp_path / "out")
    assert "-o" in npuc("compile", TINY_LLAMA, exit_code=2).stderr
    assert "--frobnicate" in npuc("compile", TINY_LLAMA, "--frobnicate", exit_code=2).stderr
    typo = npuc("compile", TINY_LLAMA, "--dry-run", "--attributes", "prune_logit=no", exit_code=2)
    assert "did you mean 'prune_logits'?" in typo.stderr


def test_nothing_to_offload_is_a_failure_with_reasons(export, tmp_path):
    result = npuc("compile", export(block=16), "-o", tmp_path / "out", exit_code=1)
    assert "15 x matmul: its block size is 16" in result.stderr
    assert not (tmp_path / "out").exists()
