"""The checkpoints of recent_families.py, against transformers and on each target."""

import json
import re
import shutil

import intel_plugins
import numpy as np
import pytest
from helpers import (
    ROOT,
    TARGETS,
    TINY_LLAMA,
    UNQUANTIZED,
    failures_of,
    logits_in_steps,
    npuc,
    refused,
    relative_error,
    seeded_steps,
    tampering,
    validate,
    with_exact_activations,
)
from qnn_runtimes import logits_on_cpu
from recent_families import RECENT, write_recent
from test_checkpoints import CASES, seeded
from tiny_files import write_checkpoint, write_tiny_gguf

pytestmark = pytest.mark.download

STEPS = seeded_steps(20)


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    """Gives a family's folder, and transformers' logits for STEPS."""
    made = {}

    def get(name):
        import torch

        if name not in made:
            folder = tmp_path_factory.mktemp("checkpoint")
            with torch.no_grad():
                logits = write_recent(name, folder)(
                    torch.tensor(np.concatenate(STEPS)[None]), use_cache=False
                ).logits
            made[name] = folder, logits[0, len(STEPS[0]) - 1 :].numpy()
        return made[name]

    return get


def logits_in_genai(folder):
    import onnxruntime_genai as genai

    model = genai.Model(str(folder))
    generator = genai.Generator(model, genai.GeneratorParams(model))
    rows = []
    for step in STEPS:
        generator.append_tokens(np.int32(step))
        rows.append(np.array(generator.get_logits(), np.float64).ravel())
    return np.array(rows)


@pytest.mark.parametrize("name", RECENT)
def test_family(checkpoints, build, name):
    source, expected = checkpoints(name)
    exact = build(source, *UNQUANTIZED)
    assert relative_error(expected, logits_in_genai(exact.folder)) < 1e-4
    assert not any("does not know" in each for each in exact.report["warnings"])
    assert exact.report["architecture"]["hidden"] == 128
    validate(build(source, "--target", "onnx"), source)
    # As AMD's NPU has it. Calibrated weights vary with the processor, and near ties with them.
    stock = build(source, "--target", "onnx", "--head", "int4", "--no-calibrate")
    stock = with_exact_activations(stock)
    for flags in (
        ["--strategy", "hybrid"],
        [
            "--strategy",
            "npu",
            "--kernels",
            "v2",
            "--runtime",
            "reference",
            "--attributes",
            "pack_bias=true",
        ],
    ):
        bundle = build(source, "--no-calibrate", *flags)
        offload = bundle.report["offload"]
        experts_on_cpu = "hybrid" in flags and bundle.operators.get("QMoE")
        assert (offload["matmul_weight_percent"] == 100) == (not experts_on_cpu)
        assert experts_on_cpu or offload["layers"] == exact.report["architecture"]["layers"] + 1
        assert validate(bundle, source)["logits"]["tolerance"] < 0.25
    # A near tie may send a token to another expert.
    errors = [
        relative_error(*pair)
        for pair in zip(logits_in_genai(stock.folder), logits_in_genai(bundle.folder), strict=True)
    ]
    assert np.median(errors) < 0.05


@pytest.mark.parametrize("name", ["lfm2", "qwen3_5_text"])
def test_padding_in_a_batch_enters_no_state(checkpoints, build, name):
    import onnxruntime_genai as genai

    folder = build(checkpoints(name)[0], *UNQUANTIZED).folder
    config = json.loads((folder / "genai_config.json").read_text())
    config["model"]["pad_token_id"] = 0
    (folder / "genai_config.json").write_text(json.dumps(config))
    model = genai.Model(str(folder))

    def second_logits(prompts):
        params = genai.GeneratorParams(model)
        params.set_search_options(batch_size=len(prompts))
        generator = genai.Generator(model, params)
        generator.append_tokens(np.int32(prompts))
        generator.generate_next_token()
        return np.array(generator.get_logits())[-1, -1]

    short = list(range(20, 26))
    together = second_logits([list(range(40, 50)), short + [0] * 4])
    assert relative_error(second_logits([short]), together) < 1e-4


def documented_families():
    """The rows of the table in docs/4-reference/models.md, by the names of their checkpoints."""
    rows = [
        line.strip("|\n").split("|")
        for line in (ROOT / "docs/4-reference/models.md")
        .read_text()
        .split("## Families")[1]
        .split("\n\n")[1]
        .splitlines()
        if line.startswith("| ")
    ]
    headings, *rows = [[cell.strip(" `") for cell in row] for row in rows]
    return {
        "".join([row[1], *row[0].partition(" with ")[1:]]): dict(zip(headings, row, strict=True))
        for row in rows
    }


def test_the_table_has_every_family():
    source = (ROOT / "frontends/decoder/family.cc").read_text()
    names, gguf_names = (re.findall(rf'\.{key} = "(.*?)"', source) for key in ("name", "gguf_name"))
    table = documented_families()
    assert {row["model_type"] for row in table.values()} == set(names)
    documented = " ".join(row["GGUF"] for row in table.values()).replace("`", "").replace(",", "")
    assert set(documented.split()) >= set(" ".join(gguf_names).split())


def test_an_unknown_family_is_given_the_nearest(tmp_path):
    unknown = write_checkpoint(tmp_path / "checkpoint", {"model_type": "lfm2_audio"})
    assert re.search("nearest .* 'lfm2(_vl|_moe)?', and", refused(unknown, tmp_path / "out"))
    unknown = write_tiny_gguf(tmp_path / "model.gguf", {"general.architecture": "gemma3n"})
    assert refused(unknown, tmp_path / "out").strip().endswith("is 'gemma3'")


def test_settings_as_their_makers_publish_them(checkpoints, build, tmp_path):
    """LFM3 calls its proportional rotation "default", and Nemotron's files are not strict JSON."""
    for name, edit in {
        "lfm3": lambda text: text.replace('"proportional"', '"default"'),
        "nemotron_h": lambda text: json.dumps(json.loads(text) | dict(time_step_limit=[0, np.inf])),
    }.items():
        original, expected = checkpoints(name)
        config = shutil.copytree(original, tmp_path / name) / "config.json"
        config.write_text(edit(before := config.read_text()))
        assert config.read_text() != before
        assert (
            relative_error(expected, logits_in_genai(build(config.parent, *UNQUANTIZED).folder))
            < 1e-4
        )


OLDER = {"gemma3_text": "gemma3"}


@pytest.mark.parametrize("name", documented_families())
def test_the_table_says_what_each_target_takes(checkpoints, build, tmp_path, name):
    if name in RECENT:
        source, _ = checkpoints(name)
    else:
        seeded(*CASES[OLDER.get(name, name)]).save_pretrained(source := tmp_path / "checkpoint")
    for target in sorted(set(TARGETS) - {"onnx"}):
        stated = documented_families()[name][target]
        if stated.startswith("No: "):
            result = npuc("compile", source, "--dry-run", "--target", target, exit_code=2)
            assert stated.removeprefix("No: ") in result.stderr, target
            continue
        if name not in RECENT or target == "ryzenai":
            assert stated == "Yes"
            npuc("compile", source, "--dry-run", "--target", target)
            continue
        # The targets round an int8 table's scales differently.
        table = ["--embedding", "float"]
        bundle = build(
            source, "--target", target, *(["--max-seq-len", 32] if target == "coreml" else table)
        )
        has_experts = any(kind.endswith("MoE") for kind in bundle.report["operators"]["before"])
        on_cpu = {node["op_type"] for node in bundle.report["cpu_nodes"]}
        is_stateless = any("--stateless" in each for each in bundle.report["warnings"])
        assert stated == (
            "Experts on the CPU" if "QMoE" in on_cpu else "With no state" if is_stateless else "Yes"
        )
        validate(bundle, source)
        # Intel's experts have weights of their own, which test_hybrids.py checks.
        if target == "coreml" or (target == "openvino" and has_experts):
            continue
        flags = intel_plugins.flags_for_same_weights(bundle) if target == "openvino" else []
        actual = (
            logits_on_cpu(bundle.folder, STEPS)
            if target == "qnn"
            else intel_plugins.last_logits(bundle.folder, STEPS, "npu")
        )
        stock = with_exact_activations(build(source, "--target", "onnx", *table, *flags))
        assert relative_error(logits_in_steps(stock.folder, STEPS), actual) < 0.01


def test_experts_in_mxfp4_are_their_floats(checkpoints, build, tmp_path):
    import torch
    from safetensors.torch import load_file, save_file
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    source, _ = checkpoints("gpt_oss")
    packed, floats = load_file(source / "model.safetensors"), {}
    for name in [each for each in packed if each.endswith(("gate_up_proj", "down_proj"))]:
        experts, columns, rows = packed.pop(name).shape
        blocks = packed[f"{name}_blocks"] = torch.randint(
            256, (experts, rows, columns // 32, 16), dtype=torch.uint8
        )
        scales = packed[f"{name}_scales"] = torch.randint(
            119, 123, blocks.shape[:3], dtype=torch.uint8
        )
        floats[name] = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32).contiguous()
    floats |= {
        name: each for name, each in packed.items() if not name.endswith(("_blocks", "_scales"))
    }
    config, bundles = json.loads((source / "config.json").read_text()), []
    for name, tensors, more in (
        ("packed", packed, {"quantization_config": {"quant_method": "mxfp4"}}),
        ("floats", floats, {}),
    ):
        (tmp_path / name).mkdir()
        save_file(tensors, tmp_path / name / "model.safetensors")
        (tmp_path / name / "config.json").write_text(json.dumps(config | more))
        bundles.append(build(tmp_path / name, *UNQUANTIZED))
    assert np.array_equal(*(logits_in_steps(each.folder, STEPS) for each in bundles))


def test_float_experts_on_the_cpu_count_against_the_offload(checkpoints, build):
    bundle = build(checkpoints("qwen3_moe")[0], "--keep-float", "experts")
    assert bundle.operators["MoE"] == 2 and bundle.report["offload"]["matmul_weight_percent"] < 50


def test_a_wrong_weight_of_one_expert_is_named(checkpoints, build):
    source, _ = checkpoints("qwen3_moe")
    # v1 pads these small matrices least, so the byte below is a weight.
    bundle = build(source, "--strategy", "npu", "--kernels", "v1")
    blob = [each for each in bundle.manifest["blobs"] if each["matrices"] > 1][-1]
    with tampering(bundle) as files:
        files.weights[blob["offset"] + blob["size"] // 6 * 5 + 1300] ^= 0x44
    [failure] = failures_of(validate(bundle, source, exit_code=1))
    assert failure["layer"] == 1 and "down_proj" in failure["message"]


def test_states_count_as_memory_and_their_layers_as_layers(checkpoints, build):
    source, _ = checkpoints("qwen3_5_text")
    report = build(source, "--strategy", "npu", "--npu-layers", 1).report
    assert (report["offload"]["layers"], report["offload"]["total_layers"]) == (1, 5)
    states = 2 * 4 * ((2 * 2 * 16 + 6 * 32) * 2 + 6 * 16 * 32)
    assert report["memory"]["kv_cache_bytes"] == states + 2 * 2 * 2 * 64 * 4 * 256


@pytest.mark.parametrize("name", ["qwen3_5_text", "lfm2", "gemma4_text", "qwen3_moe", "nemotron_h"])
def test_calibration_and_eval(checkpoints, build, tmp_path, name):
    source = shutil.copytree(checkpoints(name)[0], tmp_path / "checkpoint")
    for file in TINY_LLAMA.glob("tokenizer*"):
        shutil.copy(file, source)
    text = [
        "--against",
        source,
        "--text",
        ROOT / "README.md",
        "--tokens",
        256,
        "--layer-tokens",
        16,
        "--json",
    ]
    nearest, calibrated = (
        build(source, "--target", "onnx", *flags) for flags in ([], ["--calibration-tokens", 2048])
    )
    validate(calibrated, source)
    before, after = (
        json.loads(npuc("eval", each.folder, *text).stdout) for each in (nearest, calibrated)
    )
    assert after["kl_divergence"] < before["kl_divergence"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (dict(model_type="gemma4_text", num_kv_shared_layers=1), "no earlier layer of its kind"),
        (
            dict(model_type="qwen3_moe", num_experts=2, num_experts_per_tok=3),
            "chooses 3 of its 2 experts",
        ),
        (dict(model_type="lfm2", full_attn_idxs=[]), "none of its layers has attention"),
    ],
)
def test_a_part_that_npuc_lacks_is_named(tmp_path, config, cause):
    assert cause in refused(write_checkpoint(tmp_path / "checkpoint", config), tmp_path / "out")
