"""The tarball and the wheel, away from the checkout and its toolchain."""

import email
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from helpers import DEVICE_CHECK, ROOT, TARGETS, TINY_LLAMA
from hub_server import Hub, files_of, serving

BARE = {"PATH": "/usr/bin:/bin"}
USE_FROM_PYTHON = """
import npuc
report = npuc.compile("model", "from-python", strategy="npu", attributes={"prune_logits": False}, force=True)
assert report["offload"]["layers"] == 5 and report["memory"]["gpu_weight_bytes"] == 0
assert npuc.validate("from-python", against="model", tokens=list(range(12)))["logits"]["positions"] == 12
assert npuc.inspect("from-python")["architecture"]["layers"] == 4
open("text.txt", "w").write("Hello, world")
assert npuc.eval("from-python", against="model", text="text.txt", tokens=8)["tokens"] == 8
assert npuc.ops_library_path().is_file()
assert len(npuc.run("from-python", "--hello", max_tokens=3)["tokens"]) == 3
assert npuc.compile("model", target="onnx", dry_run=True, quantize=False, eager=True)["target"] == "onnx"
try:
    npuc.compile("model", dry_run=True, npu_layers=1, min_offload=90)
except npuc.Error as error:
    assert error.exit_code == 1 and error.result["offload"]["layers"] == 1
else:
    raise AssertionError
"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([ROOT / "dev", "package", folder], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    next(filter(lambda each: each.is_dir(), folder.iterdir())).rename(folder / "moved here")
    return folder


@pytest.fixture
def run(tmp_path):
    """The loader says which files it opens, and none may be of the checkout."""
    shutil.copytree(TINY_LLAMA, tmp_path / "model")

    def run(*command, is_python=False, **variables):
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=variables | BARE | {"LD_DEBUG": "libs"},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr[-3000:]
        # The tests' own Python is the toolchain's.
        seen = result.stderr.split("transferring control", 1)[1] if is_python else result.stderr
        assert not re.search(
            rf"{re.escape(str(ROOT))}.*(absl|onnx|proto|hwy|zip)"
            if is_python
            else re.escape(str(ROOT)),
            seen,
        )
        return result.stdout

    run.folder = tmp_path
    return run


def use_the_command(run, program, **options):
    run(program, "compile", "model", "-o", "bundle", "--runtime", "reference", **options)
    assert "computes what its source does" in run(
        program, "validate", "bundle", "--against", "model", **options
    )
    home = run.folder / "home"
    with serving(Hub("owner/model", files_of(TINY_LLAMA), home)) as hub:
        options |= hub.environment
        for target in TARGETS:
            summary = run(
                program,
                "compile",
                "hf://owner/model",
                "-o",
                target,
                "--target",
                target,
                "--requantize",
                **options,
            )
            assert len(summary.splitlines()) <= 30
            assert run(program, "run", target, "Hello", "--max-tokens", "4", **options).strip()


def install_and_use(run, tmp_path, requirement):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", requirement], check=True)
    use_the_command(run, tmp_path / "venv/bin/npuc", is_python=True)
    run(tmp_path / "venv/bin/python", "-c", USE_FROM_PYTHON, is_python=True)


def test_the_tarball(packages, run):
    prefix = packages / "moved here"
    use_the_command(run, prefix / "bin/npuc")
    assert (prefix / "share/npuc/device_check.py").read_bytes() == DEVICE_CHECK.read_bytes()
    licences = {
        each.name: len(list(each.rglob("*"))) for each in (prefix / "share/licenses").iterdir()
    }
    assert all(
        licences[name] > 1
        for name in (
            "libabseil", "libprotobuf", "onnxruntime", "onnxruntime-genai",
            "cli11", "libstdcxx",
        )
    )  # fmt: skip
    for words, offered in (
        ("val", "validate"),
        ("compile --requ", "--requantize"),
        ("compile --target on", "onnx"),
    ):
        script = f'source "$0"; COMP_WORDS=(npuc {words}); COMP_CWORD={len(words.split())}; _npuc; echo "${{COMPREPLY[*]}}"'
        assert (
            run("bash", "-c", script, prefix / "share/bash-completion/completions/npuc")
            == offered + "\n"
        )


def test_the_wheel(packages, run, tmp_path):
    wheel = next(packages.glob("*.whl"))
    assert zipfile.ZipFile(wheel).read("npuc/device_check.py") == DEVICE_CHECK.read_bytes()
    archive = zipfile.ZipFile(wheel)
    [path] = [each for each in archive.namelist() if each.endswith("/METADATA")]
    metadata = email.message_from_bytes(archive.read(path))
    assert (metadata["License-Expression"], metadata["Description-Content-Type"]) == (
        "MIT",
        "text/markdown",
    )
    assert {path.replace("METADATA", "licenses/LICENSE"), "npuc/py.typed"} <= set(
        archive.namelist()
    )
    install_and_use(run, tmp_path, wheel)


@pytest.mark.skipif(
    not shutil.which("c++", path=BARE["PATH"]), reason="needs the system's compiler"
)
def test_a_cmake_project_with_a_pass_of_its_own(packages, run, tmp_path):
    shutil.copytree(ROOT / "examples/own-pass", tmp_path / "project")
    cmake, ninja = shutil.which("cmake"), shutil.which("ninja")
    configure = [
        "-S",
        "project",
        "-B",
        "build",
        "-G",
        "Ninja",
        f"-DCMAKE_MAKE_PROGRAM={ninja}",
        f"-DCMAKE_PREFIX_PATH={packages / 'moved here'}",
    ]
    for arguments in (configure, ["--build", "build"]):
        subprocess.run([cmake, *arguments], cwd=tmp_path, env=BARE, check=True)
    assert run("build/own_pass", "model", "bundle") == "compiled and validated\n"
    report = json.loads((tmp_path / "bundle/report.json").read_text())
    assert (report["passes"][-1]["name"], report["passes"][-1]["replaced"]) == ("fuse_silu", 4)
    assert report["operators"]["after"]["QuickGelu"] == 4 and report["max_seq_len"] == 128


@pytest.fixture
def sdist(tmp_path):
    code = f"import build_backend; print(build_backend.build_sdist({str(tmp_path)!r}))"
    name = subprocess.check_output(
        [sys.executable, "-c", code],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": "scripts"},
        text=True,
    )
    return tmp_path / name.split()[-1]


def test_the_sdist_has_the_sources_and_nothing_built(sdist):
    with tarfile.open(sdist) as archive:
        members = {each.name.split("/", 1)[1]: each for each in archive}
    assert {
        "PKG-INFO",
        "pyproject.toml",
        "CMakeLists.txt",
        "environment.yml",
        "cli/main.cc",
    } <= members.keys()
    assert members["dev"].mode & 0o100 and not any(
        each.startswith(("build/", ".dev/")) for each in members
    )


@pytest.mark.cold
def test_pip_builds_the_sdist(run, tmp_path, sdist):
    install_and_use(run, tmp_path, sdist)
