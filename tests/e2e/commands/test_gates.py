"""Expectations, summaries for CI, diff, and the schemas."""

import json
from xml.etree import ElementTree

import bins
import jsonschema
import pytest
from helpers import ROOT, TINY_LLAMA, editing, npuc, validate

HOSTILE = '</script><b>|*x*\x1b[2J&"'


def break_layer_1(source, name="probe"):
    with editing(source) as editor:
        sigmoid = [node for node in editor.graph.node if node.op_type == "Sigmoid"][1]
        editor.expose(editor.add("Neg", name, [sigmoid.output[0]]))
    return source


@pytest.fixture
def expected(export, build, tmp_path):
    source = export()
    validate(build(source), source, "--expect", tmp_path / "expected.json", "--update")
    return tmp_path / "expected.json"


def test_a_broken_fusion_fails_the_gate_with_its_pass_layer_and_reason(export, build, expected):
    source = export()
    assert validate(build(source), source, "--expect", expected)["checks"][-1]["name"] == "expect"
    failure = validate(build(break_layer_1(source)), source, "--expect", expected, exit_code=1)[
        "first_failure"
    ]
    assert (failure["pass"], failure["layer"]) == ("hybrid_llm_ssmlp", 1)
    assert "expected 2 rewrites, but it made 1" in failure["message"]
    assert "in layer 1: the sigmoid is also read by Neg 'probe'" in failure["message"]


def test_every_bound_can_fail(plain, build, tmp_path):
    source, path = plain(), tmp_path / "expected.json"
    bundle = build(
        source,
        "--txn-library",
        bins.write_folder(tmp_path / "bins", bins.without(bins.TINY, "silu")),
    )
    validate(bundle, source, "--expect", path, "--update")
    bounds = {
        key: value
        for key, value in json.loads(path.read_text()).items()
        if key[:4] in ("min_", "max_")
    }
    assert len(bounds) == 14
    path.write_text(
        json.dumps(
            {
                key: value + 1 if key.startswith("min_") else value / 4
                for key, value in bounds.items()
            }
        )
    )
    failures = validate(bundle, source, "--expect", path, exit_code=1)["checks"][-1]["failures"]
    assert [each["message"].split(":")[0] for each in failures] == list(bounds)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"max_partition": 3}', "unknown key 'max_partition'; did you mean 'max_partitions'?"),
        ('{"max_partitions": "3"}', "must be a number"),
        ('{"max_partitions": NaN}', "must be a finite number, not nan"),
        ('{"max_partitions": Infinity}', "must be a finite number, not inf"),
        ('{"passes": {"quantize": -1}}', "must be a count"),
        ('{"format_version": 2}', "format version 2"),
        ('{"max_relative_l2": 0.1}', "only --against"),
        ('{"max_partitions": 3,}', "not valid JSON"),
    ],
)
def test_a_bad_file_is_refused_and_kept(export, build, tmp_path, text, message):
    path = tmp_path / "expected.json"
    path.write_text(text)
    for update in ((), ("--update",)):
        assert (
            message
            in npuc(
                "validate", build(export()).folder, "--expect", path, *update, exit_code=2
            ).stderr
        )
    assert path.read_text() == text


def test_a_bad_build_updates_nothing(export, build, expected):
    before = expected.read_text()
    validate(build(export()), export(seed=1), "--expect", expected, "--update", exit_code=1)
    assert expected.read_text() == before


def as_an_editor_saves_it(path):
    entries = json.loads(path.read_text())
    path.write_bytes(
        b"\xef\xbb\xbf"
        + json.dumps(dict(reversed(entries.items())), indent=4).replace("\n", "\r\n").encode()
    )


def test_a_bom_crlf_and_key_order_change_nothing(export, plain, build, expected):
    source = break_layer_1(export())
    bundle = build(source)
    before = validate(bundle, source, "--expect", expected, exit_code=1)
    as_an_editor_saves_it(expected)
    assert validate(bundle, source, "--expect", expected, exit_code=1) == before
    for source, name in ((plain(), "config.json"), (export(), "genai_config.json")):
        before = build(source).report
        as_an_editor_saves_it(source / name)
        assert build(source).report == before


def test_summaries_keep_names_as_text(export, build, expected, tmp_path):
    source = break_layer_1(export(), HOSTILE)
    junit, markdown = tmp_path / "new/results.xml", tmp_path / "summary.md"
    result = npuc(
        "validate",
        build(source).folder,
        "--against",
        source,
        "--expect",
        expected,
        "--junit",
        junit,
        "--markdown",
        markdown,
        exit_code=1,
    )
    assert "\x1b" not in result.stdout + result.stderr + markdown.read_text()
    suite = ElementTree.parse(junit).find("testsuite")
    assert (suite.get("failures"), int(suite.get("tests"))) == ("1", len(suite))
    assert "</script><b>|*x*" in suite.find("testcase[@name='expect']/failure").get("message")
    assert "| expect | **failed** |" in markdown.read_text()
    assert r"\</script\>\<b\>\|\*x\*" in markdown.read_text()


def test_a_summary_does_not_replace_a_file_of_the_bundle(export, build):
    bundle = build(export())
    assert (
        "would replace"
        in npuc("validate", bundle.folder, "--junit", bundle.model_file, exit_code=2).stderr
    )
    validate(bundle)


def differences(a, b):
    result = json.loads(npuc("diff", a, b, "--json", exit_code=1).stdout)
    return {
        (each["section"], each["name"]): (each["a"], each["b"]) for each in result["differences"]
    }


def test_diff_of_equal_builds(export, build):
    a, b = (build(export()).folder for _ in range(2))
    assert "the same" in npuc("diff", a, b).stdout
    npuc("diff", a / "report.json", b)


def test_diff_names_the_one_weight_that_changed(export, build):
    source = export()
    before = build(source, "--strategy", "npu")
    with editing(source) as editor:
        name = next(
            t.name
            for t in editor.graph.initializer
            if "layers.1" in t.name and "down" in t.name and len(t.dims) == 3
        )
        editor.put(name, editor.array(name) ^ 1)
    found = differences(before.folder, build(source, "--strategy", "npu").folder)
    assert sorted(found) == [("files", "model.bin"), ("weights", f"{name}.packed")]


def test_diff_shows_counts_placement_and_kernels(export, build, tmp_path):
    library = bins.write_folder(tmp_path / "bins", bins.TINY)
    found = differences(
        build(export()).folder / "report.json",
        build(break_layer_1(export()), "--txn-library", library).folder,
    )
    assert found["passes", "hybrid_llm_ssmlp"] == found["operators", "SSMLP"] == ("2", "1")
    assert found["placement", "probe"][0] is None
    assert {"kernels", "memory"} <= {section for section, _ in found}


def closed(schema):
    """Later releases may add keys, but this one must describe all that it writes."""
    if not isinstance(schema, dict):
        return schema
    return {key: closed(value) for key, value in schema.items()} | (
        {"additionalProperties": False} if "required" in schema else {}
    )


def check_schema(name, path):
    jsonschema.validate(
        json.loads(path.read_text()),
        closed(json.loads((ROOT / f"schemas/{name}.schema.json").read_text())),
    )


def test_real_output_fits_the_schemas(export, plain, build, expected, tmp_path):
    check_schema("expectations", expected)
    library = bins.write_folder(tmp_path / "bins", bins.TINY)
    builds = [
        build(break_layer_1(export()), "--txn-library", library, "--split"),
        build(plain()),
        build(TINY_LLAMA, "--target", "onnx"),
    ]
    for folder in [each.folder for each in builds] + [
        each.parent for each in (ROOT / "tests/e2e/formats").rglob("manifest.json")
    ]:
        check_schema("manifest", folder / "manifest.json")
        check_schema("report", folder / "report.json")
        npuc("inspect", folder)


@pytest.mark.parametrize("flag", ["--against", "--expect", "--junit", "--markdown"])
def test_an_unset_variable_turns_no_check_off(build, export, flag):
    result = npuc("validate", build(export()).folder, flag, "", exit_code=2)
    assert f"{flag}: it is empty" in result.stderr


@pytest.mark.parametrize("bound", ["nan", "inf", "1e999", "", "1%1"])
def test_a_bound_must_be_a_number(bound):
    for command, flag in [
        (["validate", TINY_LLAMA, "--against", TINY_LLAMA], "--max-error"),
        (["compile", TINY_LLAMA, "--dry-run"], "--min-offload"),
        (["compile", TINY_LLAMA, "--dry-run"], "--max-size"),
        (["compile", TINY_LLAMA, "--dry-run"], "--npu-memory"),
    ]:
        assert flag in npuc(*command, flag, bound, exit_code=2).stderr


def test_two_documents_cannot_share_a_file(build, export, tmp_path):
    flags = ("--junit", tmp_path / "result", "--markdown", tmp_path / "result")
    assert "the same file" in npuc("validate", build(export()).folder, *flags, exit_code=2).stderr
