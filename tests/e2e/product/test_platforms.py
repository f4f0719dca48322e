"""The builds for Windows under Wine and for Arm Linux under QEMU, against the build for this machine."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest
from helpers import ROOT, TARGETS, TINY_LLAMA, contents, npuc
from hub_server import Hub, files_of, serving
from machines import MACHINES, write_machine

CHAT = ROOT / "tests/e2e/formats/chat"
WINE = ROOT / ".dev/wine"
QEMU = ROOT / ".dev/qemu"
FROM_PYTHON = """
import sys, npuc
source, bundle = sys.argv[1:]
assert npuc.compile(source, bundle, target="qnn")["target"] == "qnn"
assert npuc.validate(bundle, against=source)["logits"]["positions"] > 0
assert len(npuc.run(bundle, 'a "b" 你好\\\\', max_tokens=2, greedy=True)["tokens"]) == 2
assert npuc.ops_library_path().is_file()
"""


class Foreign:
    """Runs another platform's programs."""

    def __init__(self, launcher, build, suffix="", **environment):
        self.launcher, self.environment = launcher, os.environ | environment
        self.npuc, self.unit_tests = (
            build / f"bin/{name}{suffix}" for name in ("npuc", "npuc_tests")
        )

    def start(self, program, *arguments, env=(), **options):
        command = [*self.launcher, program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment | dict(env), text=True, **options)

    def run(self, program, *arguments, exit_code=0, input="", **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.start(program, *arguments, **pipes, **options) as process:
            out, error = process.communicate(input, timeout=1200)
        assert process.returncode == exit_code, out + error
        return out, error

    def __call__(self, *arguments, **options):
        return self.run(self.npuc, *arguments, **options)


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    """Its `npuc` is the command that pip makes of the wheel."""
    folder = tmp_path_factory.mktemp("windows") / "site 包"
    subprocess.run([ROOT / "dev", "package", folder, "--platform", "windows-x64"], check=True)
    settings = dict(
        WINEPREFIX=str(WINE / "wine"), WINEDEBUG="-all", LC_ALL="C.UTF-8", PYTHONPATH=f"Z:{folder}"
    )
    wine = Foreign(["wine"], ROOT / "build/windows-x64", ".exe", **settings)
    wine.python = WINE / "python/python.exe"
    # A server that stays saves two seconds of each start, and keeps no pipe of a test open.
    subprocess.run(["wineserver", "--persistent"], env=wine.environment, check=False)
    subprocess.run(["wine", "cmd", "/c", "exit"], env=wine.environment, check=True)
    [pip] = (WINE / "python/Lib/ensurepip/_bundled").glob("pip-*.whl")
    [wheel] = folder.glob("*.whl")
    install = (
        "install",
        "--isolated",
        "--no-index",
        "--no-compile",
        "--target",
        f"Z:{folder}",
        f"Z:{wheel}",
    )
    wine.run(wine.python, f"Z:{pip}/pip", *install)
    wine.npuc, wine.archive = folder / "bin/npuc.exe", next(folder.glob("*.zip"))
    yield wine
    subprocess.run(["wineserver", "--kill"], env=wine.environment, check=False)


@pytest.fixture(scope="module")
def arm():
    qemu = str(QEMU / "bin/qemu-execve-aarch64")
    libraries = ROOT / ".dev/arm-libraries/lib"
    return Foreign(
        [qemu], ROOT / "build/linux-arm64", QEMU_EXECVE=qemu, QEMU_CPU="neoverse-n1",
        QEMU_LD_PREFIX=str(QEMU / "aarch64-conda-linux-gnu/sysroot"), QEMU_SET_ENV=f"LD_LIBRARY_PATH={libraries}",
    )  # fmt: skip


@pytest.fixture(
    params=[
        pytest.param("windows", marks=pytest.mark.wine),
        pytest.param("arm", marks=pytest.mark.qemu),
    ]
)
def foreign(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def source(tmp_path):
    folder = shutil.copytree(CHAT, tmp_path / "my 模型")
    (folder / "chat_template.jinja").write_text(
        "{% for m in messages %}\n{{ m.content|trim }}\n{% endfor %}"
    )
    return folder


def test_the_unit_tests_pass(foreign):
    assert "All tests passed" in foreign.run(foreign.unit_tests)[0]


@pytest.mark.parametrize("target", TARGETS)
def test_a_bundle_has_the_bytes_that_it_has_here(foreign, source, tmp_path, target):
    flags = ("--target", target, "--no-calibrate", "--max-seq-len", 128)
    npuc("compile", source, "-o", tmp_path / "here", *flags)
    bundle = tmp_path / "输出 folder"
    for _ in range(2):
        foreign("compile", source.name, "-o", bundle.name, "--force", *flags, cwd=tmp_path)
    assert contents(bundle) == contents(tmp_path / "here")
    assert {each.name for each in tmp_path.iterdir()} == {source.name, bundle.name, "here"}
    foreign("validate", bundle.name, "--against", source.name, cwd=tmp_path)
    question = ("run", bundle.name, "你好 é", "--json", "--max-tokens", 2)
    said = json.loads(foreign(*question, input="piped\n", cwd=tmp_path)[0])
    assert (
        said["prompt_tokens"]
        == json.loads(npuc(*question, input="piped\n", cwd=tmp_path).stdout)["prompt_tokens"]
    )


def test_calibration_runs(foreign, source, tmp_path):
    foreign("compile", source.name, "-o", "bundle", "--target", "cpu", cwd=tmp_path)
    npuc("validate", tmp_path / "bundle", "--against", source)


@pytest.mark.wine
def test_the_python_functions(windows, source, tmp_path):
    windows.run(windows.python, "-c", FROM_PYTHON, source.name, "输出 folder", cwd=tmp_path)


@pytest.mark.wine
def test_the_archive_has_the_program_and_its_licences(windows):
    names = {each.split("/", 1)[1] for each in zipfile.ZipFile(windows.archive).namelist()}
    assert {
        "bin/npuc.exe",
        "lib/npuc_ops.dll",
        "lib/onnxruntime.dll",
        "share/licenses/curl/COPYING",
    } <= names


@pytest.mark.wine
def test_a_model_comes_from_a_hub_with_no_links(windows, source, tmp_path):
    flags = ("--target", "cpu", "--no-calibrate")
    with serving(Hub("owner/model", files_of(source), tmp_path / "用户")) as hub:
        place = dict(
            HF_ENDPOINT=hub.environment["HF_ENDPOINT"], HF_HOME=f"Z:{hub.home}", no_proxy="*"
        )
        windows("compile", "hf://owner/model", "-o", "fetched", *flags, cwd=tmp_path, env=place)
    windows(
        "compile",
        "hf://owner/model",
        "-o",
        "cached",
        *flags,
        cwd=tmp_path,
        env=place | {"HF_HUB_OFFLINE": "1"},
    )
    npuc("validate", tmp_path / "fetched", "--against", source)
    assert contents(tmp_path / "fetched") == contents(tmp_path / "cached")


@pytest.mark.wine
def test_errors_have_their_exit_codes_and_hints_their_quotes(windows, source, tmp_path):
    assert "缺少" in windows("validate", "缺少", cwd=tmp_path, exit_code=2)[1]
    assert (
        "plain file name"
        in windows(
            "compile", source.name, "-o", "x", "--model-name", "nul", cwd=tmp_path, exit_code=2
        )[1]
    )
    out, _ = windows("compile", source.name, "-o", "a b", "--no-calibrate", cwd=tmp_path)
    assert (
        f'npuc validate "a b" --against "{source.name}"' in out
        and "&&" not in out
        and "\r" not in out
    )


@pytest.mark.wine
def test_the_npus_of_recorded_machines_are_found(windows, tmp_path):
    def chips(text):
        return [
            (each["vendor"], each["chip"], each["target"]) for each in json.loads(text)["devices"]
        ]

    for name in [each for each in MACHINES if each.startswith(("windows", "mac"))]:
        machine = write_machine(name, tmp_path / name)
        here = npuc("devices", "--json", env=machine).stdout
        assert chips(windows("devices", "--json", env=machine)[0]) == chips(here), name
    out, _ = windows("devices", env={"NPUC_MACHINE": ""})
    assert "windows" in out and "no NPU" in out


@pytest.mark.wine
def test_amds_adapter_runs_on_the_operator_library(windows, source, tmp_path):
    windows("compile", source.name, "-o", "输出", "--target", "amd", cwd=tmp_path)
    windows("validate", "输出", "--against", source.name, "--device", "simulator", cwd=tmp_path)


@pytest.mark.wine
def test_a_long_path(windows, tmp_path):
    bundle = "/".join(["a folder with a long name"] * 12)
    windows("compile", f"Z:{TINY_LLAMA}", "-o", bundle, cwd=tmp_path)
    windows("validate", bundle, cwd=tmp_path)
