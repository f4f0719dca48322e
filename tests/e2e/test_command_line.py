import fcntl
import json
import os
import pty
import random
import resource
import shutil
import subprocess

import numpy as np
import pytest
from helpers import NPUC, TINY_LLAMA, contents, editing, npuc


def refused(source, output):
    message = npuc("compile", source, "-o", output, exit_code=2).stderr
    assert not output.exists()
    return message


def test_the_table(tmp_path):
    out = npuc("compile", TINY_LLAMA, "-o", tmp_path / "out", "--time-passes").stdout
    assert ["hybrid_llm_ssmlp", "4"] in [line.split()[:2] for line in out.splitlines()]
    assert "offloaded 5/5 layers" in out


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


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("model.onnx", lambda data: None, "No such file"),
        ("model.onnx", lambda data: b"", "the file is empty"),
        ("model.onnx", lambda data: data[: len(data) // 2], "it is truncated"),
        ("model.onnx", lambda data: data[:-26], "truncated"),
        ("model.onnx", lambda data: b"<html>Not found</html>", "not an ONNX model"),
        ("model.onnx", lambda data: b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("model.onnx.data", lambda data: None, "No such file"),
        ("model.onnx.data", lambda data: data[:-1], "is truncated: it has"),
        ("genai_config.json", lambda data: data[:-9], "not valid JSON"),
    ],
)
def test_a_damaged_file_is_named(export, tmp_path, file, damage, cause):
    path = export() / file
    data = damage(path.read_bytes())
    path.unlink() if data is None else path.write_bytes(data)
    message = refused(path.parent, tmp_path / "out")
    assert str(path) in message
    assert cause in message


def test_no_damage_to_the_graph_crashes(export):
    path = export() / "model.onnx"
    original, rng = path.read_bytes(), random.Random(0)
    for _ in range(300):
        data = bytearray(original)
        data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data)
        result = subprocess.run([NPUC, "compile", path, "--dry-run"], capture_output=True)
        assert result.returncode in (0, 1, 2), result.stderr


def make_cycle(model):
    model.node("layers.0/sigmoid").input[0] = "layers.0/gated:0"


@pytest.mark.parametrize(
    ("disturb", "cause"),
    [
        (make_cycle, "the graph has a cycle"),
        (lambda m: m.node("lm_head").input.__setitem__(0, "ghost"), "'ghost' is not an input"),
        (lambda m: m.set("lm_head", N=321), "elements for K=128, N=321"),
        (lambda m: m.set("layers.0/attention", num_heads=6), "does not fit num_heads=6"),
        (lambda m: m.set("layers.0/q_rotary", rotary_embedding_dim=-1), "is negative"),
        (lambda m: setattr(m.model.opset_import[0], "version", 99), "opset 99"),
        (lambda m: m.put("lm_head.scales", np.full((320, 4), np.inf, np.float16)), "not finite"),
    ],
)
def test_an_invalid_graph_is_refused(export, tmp_path, disturb, cause):
    source = export()
    with editing(source) as model:
        disturb(model)
    assert cause in refused(source, tmp_path / "out")


def test_data_outside_the_folder_is_not_read(export, tmp_path):
    source = export()
    shutil.move(source / "model.onnx.data", tmp_path / "secret.onnxx")
    (source / "model.onnx.data").symlink_to(tmp_path / "secret.onnxx")
    assert "leaves its folder" in refused(source, tmp_path / "out")
    model = source / "model.onnx"
    model.write_bytes(model.read_bytes().replace(b"model.onnx.data", b"../secret.onnxx"))
    assert "is not inside the folder" in refused(source, tmp_path / "out")


def test_links_into_a_hugging_face_cache_are_followed(export, build, tmp_path):
    blobs = shutil.move(export(), tmp_path / "blobs")
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    for blob in blobs.iterdir():
        (snapshot / blob.name).symlink_to(f"../../blobs/{blob.name}")
    assert build(snapshot).report["offload"]["layers"] == 3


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


def test_only_a_bundle_is_replaced_and_only_by_force(export, build):
    source, other, bundle = export(), export(seed=1), build(TINY_LLAMA).folder
    assert "--force" in npuc("compile", source, "-o", bundle, exit_code=2).stderr
    assert "no npuc bundle" in npuc("compile", source, "-o", other, "--force", exit_code=2).stderr
    for output in (source, source.parent):
        message = npuc("compile", source, "-o", output, "--force", exit_code=2).stderr
        assert "holds the input" in message
    (bundle / "notes.txt").write_text("mine")
    npuc("compile", source, "-o", f"{bundle}/", "--force", "--sync")
    assert contents(bundle) == contents(build(source).folder) | {"notes.txt": b"mine"}


def test_a_failed_build_leaves_the_earlier_bundle(export, build, tmp_path):
    source, bundle = export(), build(TINY_LLAMA).folder
    before = contents(tmp_path)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    npuc("compile", source, "-o", bundle, "--force", exit_code=3, preexec_fn=limit_files)
    assert contents(tmp_path) == before


def test_two_builds_cannot_share_a_folder_and_leftovers_go(tmp_path):
    staging = tmp_path / ".out.npuc-staging"
    (staging / "new").mkdir(parents=True)
    (staging / "new/model.bin").write_text("half")
    lock = os.open(staging, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    assert "another build" in refused(TINY_LLAMA, tmp_path / "out")
    os.close(lock)
    npuc("compile", TINY_LLAMA, "-o", tmp_path / "out")
    assert [each.name for each in tmp_path.iterdir()] == ["out"]
