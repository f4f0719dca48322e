"""The manual is true: its commands run, and its flags, links and messages exist."""

import inspect
import os
import re
import shutil
import subprocess

import hub
import pytest
import yaml
from helpers import NPUC, ROOT, TARGETS, TINY_LLAMA, npuc, validate
from hub_server import Hub, files_of, serving

from python import npuc as package
from scripts.completions import read_commands

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9_-]*")
# Of other programs: ./dev, CMake, pip, the vendors' tools and hosts.
FOREIGN = [
    "--all-layers",
    "--baseline",
    "--build",
    "--chart",
    "--file",
    "--no-deps",
    "--platform",
    "--preset",
    "--requirement",
    "--checkpoint",
    "--recipe",
    "--count",
    "--disk",
    "--only",
    "--seconds",
    "--test-dir",
    "--meta",
    "--with-detokenizer",
    "--model_path",
    "--model_name",
    "--task",
    "--target_device",
    "--max_prompt_len",
    "--use_winml",
    "--rest_port",
    "--mem_optimize",
    "--oga_only",
    "--optimize",
    "--extra_options",
    "--use_winml",
]
has_all_targets = pytest.mark.skipif(len(TARGETS) < 5, reason="the manual is for all targets")


def commands_of(page):
    """The lines of `sh` blocks, and those behind a `$` in `console` blocks."""
    commands = []
    for kind, block in re.findall(r"```(sh|console)\n(.*?)```", page.read_text(), re.DOTALL):
        lines = block.splitlines()
        commands += lines if kind == "sh" else [each[2:] for each in lines if each.startswith("$ ")]
    return commands


@has_all_targets
def test_the_docs_and_the_help_have_the_same_flags():
    helps = read_commands(NPUC)
    known = {flag for name in helps for flag in FLAG.findall(npuc(name, "--help").stdout)} | {
        "--version"
    }
    for page in PAGES:
        text = re.sub(r"\]\(.*?\)", "", page.read_text())
        assert set(FLAG.findall(text)) <= known | set(FOREIGN), page
        for name, rest in re.findall(r"npuc ([a-z]+) ([^`\n|&]*)", text):
            assert name not in helps or set(FLAG.findall(rest)) <= {*helps[name], "--help"}, (
                page,
                rest,
            )
    reference = "".join(
        (ROOT / "docs/4-reference" / name).read_text() for name in ("cli.md", "from-amd.md")
    )
    assert known <= set(FLAG.findall(reference))


@has_all_targets
@pytest.mark.parametrize(
    "name", ["compile", "run", "validate", "eval", "inspect", "devices", "diff", "passes"]
)
def test_each_flag_is_a_typed_keyword_in_python(name):
    keywords = set(inspect.signature(getattr(package, name)).parameters) - {
        "source",
        "bundle",
        "path",
        "a",
        "b",
        "prompt",
        "flags",
    }
    vendors = {"--input", "--hybrid", "--npu", "--basic", "--eager"}
    assert {"--" + each.replace("_", "-") for each in keywords} == read_commands(NPUC)[
        name
    ].keys() - vendors - {"--help", "--json"}


def test_the_manuals_strategy_file_builds_a_sound_bundle(build, tmp_path):
    [text] = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/4-reference/passes.md").read_text(), re.S
    )
    (tmp_path / "own.yaml").write_text(text)
    bundle = build(TINY_LLAMA, "--strategy", tmp_path / "own.yaml")
    assert bundle.report["offload"]["matmul_weight_percent"] == 100
    validate(bundle, TINY_LLAMA)


def anchors_of(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    return {
        re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-")
        for each in re.findall(r"^#+ (.*)", text, re.M)
    }


def test_every_link_leads_somewhere_and_every_page_is_listed():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (
                page,
                path,
                anchor,
            )
    index = (ROOT / "README.md").read_text()
    assert all(f"({page.relative_to(ROOT)})" in index for page in PAGES[1:])


def test_every_message_of_the_troubleshooting_page_is_npucs():
    sources = [
        each
        for folder in ROOT.glob("[a-z]*/CMakeLists.txt")
        for each in folder.parent.rglob("*")
        if each.suffix in (".cc", ".h") and "tests" not in each.parts
    ]
    # A literal may go on in the next line.
    code = re.sub(r'"\s+"', "", "".join(each.read_text() for each in sources))
    messages = re.findall(
        r"^\| `(.*?)` \|", (ROOT / "docs/3-guides/4-troubleshooting.md").read_text(), re.M
    )
    assert len(messages) > 25
    assert [
        each for each in messages if not all(part.strip() in code for part in each.split("…"))
    ] == []


@pytest.fixture
def shell(tiny_chat, tmp_path):
    """Runs commands in an empty folder, where the tiny chat model has SmolLM2's name."""
    with serving(Hub(hub.SMOLLM2, files_of(tiny_chat), tmp_path / "home")) as served:

        def run(commands, **variables):
            environment = (
                served.environment | {"PATH": f"{NPUC.parent}:{os.environ['PATH']}"} | variables
            )
            script = ["bash", "-ec", "\n".join(commands)]
            result = subprocess.run(
                script, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
            )
            assert result.returncode == 0, result.stdout + result.stderr
            return result.stdout

        yield run


@has_all_targets
@pytest.mark.download
@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("README.md", "Paris"),
        ("docs/1-tutorial/1-first-answer.md", "Paris"),
        ("docs/2-devices/qualcomm.md", "holds this run"),
        ("docs/2-devices/intel.md", "holds this run"),
        ("docs/2-devices/coreml.md", "holds this run"),
        ("docs/2-devices/onnx-runtime.md", "Paris"),
        ("docs/3-guides/1-quality.md", "KL divergence"),
        ("docs/3-guides/2-ci.md", "ok     expect"),
        ("docs/3-guides/3-missed-fusions.md", "missed"),
    ],
)
def test_the_commands_of_a_page_run(shell, tmp_path, page, expected):
    shutil.copy(ROOT / "LICENSE", tmp_path / "my-text.txt")
    shutil.copy(ROOT / "README.md", tmp_path / "held-out.txt")
    commands = [
        each
        for each in commands_of(ROOT / page)
        if each.startswith(("npuc ", "echo ")) and "--qnn-provider" not in each
    ]
    assert expected in shell(commands)


@has_all_targets
@pytest.mark.download
def test_the_example_workflow(tmp_path):
    hub.snapshot(hub.SMOLLM2, ("*.json", "model.safetensors"))
    job = yaml.safe_load((ROOT / "examples/github-workflow.yml").read_text())["jobs"]["build"]
    steps = [
        each["run"] for each in job["steps"] if each.get("run", "").startswith(("npuc ", "python "))
    ]
    for entry in job["strategy"]["matrix"]["include"]:
        variables = {key.upper(): str(value) for key, value in entry.items()} | dict(
            MODEL=job["env"]["MODEL"],
            GITHUB_STEP_SUMMARY="summary.md",
            PATH=f"{NPUC.parent}:{os.environ['PATH']}",
        )
        (folder := tmp_path / entry["target"]).mkdir()
        subprocess.run(
            ["bash", "-ec", "\n".join(steps)],
            cwd=folder,
            env=os.environ | variables,
            input=b"",
            check=True,
        )
