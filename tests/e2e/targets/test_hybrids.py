"""Convolutions, recurrences, shared KV caches and experts on Qualcomm's and Intel's runtimes."""

from xml.etree import ElementTree

import intel_plugins
import numpy as np
import onnx
import pytest
from helpers import (
    TARGETS,
    failures_of,
    logits_in_steps,
    relative_error,
    reseal,
    validate,
    with_exact_activations,
)
from qnn_runtimes import logits_on_cpu, simulate
from recent_families import write_recent

pytestmark = [
    pytest.mark.download,
    pytest.mark.skipif(
        not {"qnn", "openvino"} <= set(TARGETS), reason="built without those targets"
    ),
]

WINDOW = 64
KINDS = ["qwen3_5_text", "lfm2", "granitemoehybrid with Mamba", "gemma4_text"]
EXPERTS = ["qwen3_moe", "gpt_oss", "gemma4_text with experts", "nemotron_h with experts"]
# The targets round an int8 table's scales differently.
SETTINGS = ("--embedding", "float", "--no-calibrate", "--max-seq-len", 256)
LONG_PROMPTS = dict(NPUW_LLM_MAX_PROMPT_LEN=3 * WINDOW)


def steps_after(length):
    """The longest prompt repeats one token 55 times, where a careless delta rule cancels."""
    tokens = np.random.default_rng(length).integers(16, 300, length + 3)
    tokens[80:135] = tokens[0]
    return [tokens[:length].tolist(), *([token] for token in tokens[length:].tolist())]


PROMPTS = [steps_after(length) for length in (20, WINDOW + 1, 2 * WINDOW + 22)]


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    """Gives a family's folder, and transformers' logits for each of PROMPTS."""
    made = {}

    def get(name):
        import torch

        if name not in made:
            folder = tmp_path_factory.mktemp("checkpoint")
            model = write_recent(name, folder)
            with torch.no_grad():
                runs = [
                    model(torch.tensor(np.concatenate(steps)[None]), use_cache=False)
                    for steps in PROMPTS
                ]
            made[name] = folder, [run.logits[0, -4:].numpy() for run in runs]
        return made[name]

    return get


@pytest.fixture
def subject(checkpoints, build):
    """Gives a valid bundle, and the logits that its weights have with no NPU."""

    def get(name, target, weights):
        source, expected = checkpoints(name)
        if weights == "none":
            bundle = build(source, "--target", target, "--quantize", "none", "--max-seq-len", 256)
        else:
            bundle = build(source, "--target", target, *SETTINGS)
            flags = intel_plugins.flags_for_same_weights(bundle) if target == "openvino" else []
            stock = build(source, "--target", "onnx", *SETTINGS, *flags)
            expected = [
                logits_in_steps(with_exact_activations(stock).folder, each) for each in PROMPTS
            ]
        validate(bundle, source)
        return bundle, expected

    return get


@pytest.mark.parametrize("weights", ["none", "int4"])
@pytest.mark.parametrize("name", KINDS)
def test_qualcomms_simulator(subject, tmp_path, name, weights):
    bundle, expected = subject(name, "qnn", weights)
    for steps, logits in zip(PROMPTS, expected, strict=True):
        assert relative_error(logits, logits_on_cpu(bundle.folder, steps)) < 0.01
    simulated, traces = simulate(bundle.folder, PROMPTS[-1], tmp_path / "run")
    assert relative_error(expected[-1], simulated) < 0.02
    left = {node["op_type"] for trace in traces.values() for node in trace["unsupported_nodes"]}
    assert left == {"GroupQueryAttention"}


@pytest.mark.parametrize("weights", ["none", "int4"])
@pytest.mark.parametrize("name", KINDS)
def test_intels_plugin(subject, name, weights):
    bundle, expected = subject(name, "openvino", weights)
    for steps, logits, path in zip(PROMPTS, expected, ["npu", *["npu in chunks"] * 2], strict=True):
        actual = intel_plugins.last_logits(bundle.folder, steps, path, **LONG_PROMPTS)
        assert relative_error(logits, actual) < 0.01


@pytest.mark.parametrize("name", EXPERTS)
def test_experts_on_intels_plugin(subject, checkpoints, build, name):
    bundle, expected = subject(name, "openvino", "none")
    assert (
        relative_error(expected[0], intel_plugins.last_logits(bundle.folder, PROMPTS[0], "npu"))
        < 0.01
    )
    source, _ = checkpoints(name)
    rounded = build(source, "--target", "openvino")
    validate(rounded, source)
    # The plugin fails on chunks as long as the experts are wide, and Nemotron's are 64 wide.
    on_cpu, on_npu = (
        intel_plugins.last_logits(rounded.folder, PROMPTS[1], path, NPUW_LLM_PREFILL_CHUNK_SIZE=32)
        for path in ("cpu", "npu in chunks")
    )
    assert relative_error(on_cpu, on_npu) < 0.01


def test_exact_gelu_experts_stay_off_the_htp(subject, tmp_path):
    bundle, expected = subject("gemma4_text with experts", "qnn", "none")
    assert (
        relative_error(expected[0], simulate(bundle.folder, PROMPTS[0], tmp_path / "run")[0]) < 0.02
    )


def test_an_expert_that_no_token_chooses_is_not_computed(build, tmp_path):
    import torch

    model = write_recent("gpt_oss", source := tmp_path / "checkpoint")
    with torch.no_grad():
        for layer in model.model.layers:
            layer.mlp.router.bias[3] = -30
    model.save_pretrained(source)
    folder = build(source, "--target", "openvino").folder
    data = np.fromfile(folder / "openvino_model.bin", np.uint8)

    def logits_with_nan_scales(expert):
        for layer in ElementTree.parse(folder / "openvino_model.xml").iter("layer"):
            if layer.get("type") == "Const" and ".mlp.experts/scales" in layer.get("name"):
                offset, size = (int(layer.find("data").get(key)) for key in ("offset", "size"))
                data[offset : offset + size].view(np.float16).reshape(6, -1)[expert] = np.nan
        data.tofile(folder / "openvino_model.bin")
        return intel_plugins.last_logits(folder, PROMPTS[0], "npu", **LONG_PROMPTS)

    assert np.isfinite(logits_with_nan_scales(3)).all()
    # Only the plugin's sparse path says this, when NaN reaches the next router.
    with pytest.raises(RuntimeError, match="No experts selected by router"):
        logits_with_nan_scales(2)


def first_failure(bundle, source):
    reseal(bundle.folder, bundle.manifest)
    return failures_of(validate(bundle, source, exit_code=1))[0]


def edit_nodes(file, edit):
    model = onnx.load(file, load_external_data=False)
    edit(model.graph.node)
    file.write_bytes(model.SerializeToString())


def edit_layer(folder, kind, within, **attributes):
    tree = ElementTree.parse(folder / "openvino_model.xml")
    layers = (each for each in tree.iter("layer") if each.get("type") == kind)
    next(each for each in layers if within in each.get("name")).attrib.update(attributes)
    tree.write(folder / "openvino_model.xml")


def subtract_from_itself(folder, name):
    tree = ElementTree.parse(folder / "openvino_model.xml")
    number = tree.find(f".//layer[@name='{name}']").get("id")
    first, second = tree.findall(f"edges/edge[@to-layer='{number}']")
    first.attrib.update({key: second.get(key) for key in ("from-layer", "from-port")})
    tree.write(folder / "openvino_model.xml")


@pytest.mark.parametrize("target", ["qnn", "openvino"])
def test_a_fault_in_a_recurrence_is_named(checkpoints, build, target):
    def add_what_the_state_holds(nodes):
        subtractions = (node for node in nodes if node.op_type == "Sub")
        next(
            node for node in subtractions if "layers.2/linear_attn/DeltaRule" in node.name
        ).op_type = "Add"

    source, _ = checkpoints("qwen3_5_text")
    bundle = build(source, "--target", target)
    if target == "qnn":
        for file in ("context.onnx", "iterator.onnx"):
            edit_nodes(bundle.folder / file, add_what_the_state_holds)
    else:
        edit_layer(bundle.folder, "Subtract", "layers.2/linear_attn/DeltaRule", type="Add")
    assert first_failure(bundle, source)["layer"] == 2


@pytest.mark.parametrize("target", ["qnn", "openvino"])
@pytest.mark.parametrize("name", ["qwen3_5_text", "lfm2"])
def test_a_dropped_padding_mask_is_named(checkpoints, build, name, target):
    def take_padding_as_real(nodes):
        for node in nodes:
            if node.op_type == "GreaterOrEqual" and node.name.startswith("/window/"):
                node.input[1] = node.input[0]

    source, _ = checkpoints(name)
    bundle = build(source, "--target", target)
    if target == "qnn":
        edit_nodes(bundle.folder / "embeddings.onnx", take_padding_as_real)
    elif name == "lfm2":
        subtract_from_itself(bundle.folder, "/inputs/padding_first/Subtract")
    else:
        edit_layer(
            bundle.folder, "Multiply", "layers.0/linear_attn/DeltaRule/Multiply_1", type="Power"
        )
    assert "padding" in first_failure(bundle, source)["message"]
