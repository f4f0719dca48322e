import json
import os
import pty
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from helpers import NPUC, TARGETS, TINY_LLAMA, contents, npuc
from test_gates import break_layer_1

from scripts.seeded_decoder import Decoder


def inspect(path, *flags):
    return json.loads(npuc("inspect", path, "--json", *flags).stdout)


def test_an_export_and_its_bundle(export, build):
    source = break_layer_1(export())
    bundle = build(source)
    of_source, of_bundle = inspect(source), inspect(bundle.folder)
    sizes = dict(
        name="",
        layers=2,
        hidden=128,
        intermediate=256,
        heads=4,
        kv_heads=2,
        head_size=32,
        vocabulary=320,
        context=256,
    )
    assert of_source["architecture"] == of_bundle["architecture"] == sizes
    assert (
        of_source["weights"]["by_type"]["int4"]["parameters"]
        == of_bundle["weights"]["by_type"]["v2-uint4"]["parameters"]
        == 335872
    )
    assert of_bundle["report"] == bundle.report
    assert all(each["seconds"] >= 0 for each in of_source["report"]["passes"])
    assert not any(b"seconds" in content for content in contents(bundle.folder).values())
    for path in (source, bundle.folder):
        text = npuc("inspect", path).stdout
        assert "1 missed: the sigmoid is also read" in text
        assert len(text.splitlines()) <= 40 and "warning: quantizing" not in text
        assert re.search(r"^Sigmoid +2 +1$", npuc("inspect", path, "-v").stdout, re.MULTILINE)


def test_a_model_that_does_not_compile_says_why(export):
    assert "nothing could be offloaded" in inspect(export(block=16))["problem"]


def on_a_terminal(**environment):
    ours, theirs = pty.openpty()
    settings = (
        {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
        | {"TERM": "xterm"}
        | environment
    )
    with subprocess.Popen([NPUC, "compile", TINY_LLAMA, "--dry-run"], stdout=theirs, env=settings):
        return os.read(ours, 1 << 16)


def test_colour_is_only_for_a_terminal():
    assert b"\x1b[1m" in on_a_terminal()
    assert b"\x1b" not in on_a_terminal(NO_COLOR="1")
    assert "\x1b" not in npuc("inspect", TINY_LLAMA).stdout


@pytest.mark.parametrize("target", TARGETS)
def test_a_bundle_shows_its_own_settings_and_its_weights_first(build, plain, target):
    text = npuc("inspect", build(plain(layers=3), "--target", target).folder, "-v").stdout
    assert f"bundle for {target}: 3 layers" in text
    assert ("ryzenai" in text) == (target == "ryzenai")
    assert re.search(r"^tensors\n.*\[\d{3,}", text, re.M) and " 3 x " in text


@pytest.mark.skipif("qnn" not in TARGETS, reason="built without that target")
def test_a_change_in_every_layer_takes_one_line_of_a_diff(build, export):
    source = export(layers=30)
    first, second = (
        build(source, "--target", "qnn", "--attention", each).folder for each in ("fused", "cpu")
    )
    result = npuc("diff", first, second, exit_code=1)
    assert result.stdout.startswith("options\n  attention: fused -> cpu\n") and not result.stderr
    assert re.search(r"30 x .*N.*: none -> CPU: --attention cpu", result.stdout)


def test_each_command_has_an_example():
    commands = re.findall(
        r"^  ([a-z]+) ", npuc("--help").stdout.split("SUBCOMMANDS:")[1], re.MULTILINE
    )
    assert {"compile", "validate", "inspect", "diff", "passes", "partition"} <= set(commands)
    for command in commands:
        assert re.search(rf"Examples:\s+npuc (-v )?{command}", npuc(command, "--help").stdout)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_a_browser(build, tmp_path):
    from playwright.sync_api import sync_playwright

    name = "</script><b>"
    source = break_layer_1(replace(Decoder(), layers=80).write(tmp_path / "export"), name)
    path = tmp_path / "page.html"
    npuc("inspect", build(source, "--npu-layers", 79).folder, "--html", path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        layers = page.locator("#layers button")
        assert [layers.nth(i).get_attribute("class") for i in (0, 1, 79, 80)] == [
            "cpu",
            "npu",
            "npu",
            "cpu",
        ]

        layers.nth(79).click()
        assert page.locator("#after text").all_text_contents() == ["MatMulNBits", "GQO", "SSMLP"]
        assert page.locator("#before text").all_text_contents().count("MatMulNBits") == 7
        layers.nth(1).click()
        assert page.locator("#after-title").text_content().startswith("Layer 1 after")
        assert name in page.locator("#after title").all_text_contents()
        assert name in page.locator("#layer-cpu td").all_text_contents()
        assert f"also read by Neg '{name}'" in page.locator("#misses").text_content()
        assert page.locator("#report b").count() == 0
        assert page.locator("#passes .bar").count() > 10
    assert (requests, errors) == ([path.as_uri()], [])
