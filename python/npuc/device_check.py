#!/usr/bin/env python3
"""Check on the device that a bundle of npuc's computes what it should.

    npuc validate BUNDLE --against MODEL --record recording.json    (on any machine)
    python device_check.py BUNDLE recording.json                    (on the laptop)

This file stands alone, and needs only numpy and the device's runtime: onnxruntime-genai,
openvino on an Intel laptop, or coremltools on a Mac. Its output is meant for a bug report. The exit
code is 0 for a pass, 1 for a failure and 2 for bad input.

It calls each runtime through its Python package, and so is a second opinion on
`npuc validate --device`. The chat scripts for Qualcomm, Intel and Apple call chat() here.
"""

import argparse
import base64
import collections
import importlib
import importlib.metadata
import json
import os
import platform
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The limits are multiples of the errors that the bundle had on the CPU, which show how much this
# model amplifies rounding. docs/2-devices/device-check.md derives them.
LIBRARY_MARGIN = 2
DEVICE_MARGIN = 12
# A bundle that was all but exact on the CPU may still meet a device that rounds to 16 bits.
LEAST_ERROR = 0.004
# The error that a token may have for taking another expert. A wrong layout gives 1 or more.
EXPERT_SWITCH = 0.5

LONGEST_ANSWER = 64

NO_NPU = "so this says nothing of an NPU"
# OpenVINO's CPU plugin would round activations and the KV cache to 8 bits.
EXACT_CPU = {
    "INFERENCE_PRECISION_HINT": "f32",
    "KV_CACHE_PRECISION": "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
}
# The weights stay packed, as they do on a device.
NPU_PLUGIN_ON_CPU = {
    "NPUW_DEVICES": "CPU",
    "NPUW_DQ": "YES",
    "NPUW_DQ_FULL": "NO",
    "NPUW_DCOFF_TYPE": "",
    "NPUW_DCOFF_SCALE": "NO",
}


def say(topic: str, text: str) -> None:
    """Flushes, since the runtime may crash, and escapes what a terminal would act on."""
    shown = "".join(c if c.isprintable() and c.isascii() else ascii(c)[1:-1] for c in text)
    print(f"{topic:<9}{shown}", flush=True)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def decode(text: str, dtype: str) -> Array:
    return np.frombuffer(base64.b64decode(text, validate=True), dtype).copy()


@dataclass
class PackerCase:
    """A seeded matrix, and the bytes that npuc packs it to."""

    k: int
    n: int
    block_size: int
    has_bias: bool
    # Whether npuc writes such matrices, or only infers their bytes.
    is_used: bool
    # In the order in which AMD's packer takes them.
    operands: list[Array]
    packed: Array

    @staticmethod
    def parse(entry: dict[str, Any]) -> "PackerCase":
        types = {"quants": "u1", "bias": "<f4", "scales": "<f4", "zero_points": "u1"}
        return PackerCase(
            int(entry["k"]),
            int(entry["n"]),
            int(entry["block_size"]),
            bool(entry["has_bias"]),
            bool(entry["is_used"]),
            [decode(entry[key], dtype) for key, dtype in types.items()],
            decode(entry["packed"], "u1"),
        )

    def padded_to(self, k: int, n: int) -> Array:
        """A larger kernel has more strips of 64 columns, and more zeros at the end of each."""
        strips = self.packed.reshape(self.n // 64, -1)
        slot_bytes = 2 * (16 * self.block_size + 128)
        more = ((0, (n - self.n) // 64), (0, (k - self.k) // self.block_size * slot_bytes))
        return np.pad(strips, more).ravel()


class Recording:
    def __init__(self, path: Path) -> None:
        fields = read_json(path)
        if fields["format_version"] != 1:
            raise ValueError("it is of a later npuc; use the device_check.py of that release")
        keys = ("target", "strategy", "kernels") if fields["target"] == "ryzenai" else ("target",)
        self.build = ", ".join(f"{key} {fields[key]}" for key in keys if fields[key])
        self.checksums = fields.get("checksums")
        self.tokens = np.array(fields["tokens"], np.int32)
        self.steps = np.split(self.tokens, range(fields["prefill"], len(self.tokens)))
        self.logits = np.stack([decode(row, "<f4") for row in fields["logits"]])
        self.cpu_errors = np.array(fields["cpu_errors"], np.float64)
        self.has_experts = bool(fields["has_experts"])
        self.packer = [PackerCase.parse(entry) for entry in fields["packer"]]
        if not len(self.steps) == len(self.logits) == len(self.cpu_errors):
            raise ValueError("its tokens, logits and errors differ in number")

    def is_of_another_build(self, folder: Path) -> bool:
        try:
            files = read_json(folder / "manifest.json")["files"]
            return self.checksums not in (None, [each["checksum"] for each in files])
        except (OSError, ValueError, LookupError, TypeError):
            return False


class GenaiBundle:
    """For AMD's NPU, or for the CPU."""

    module = "onnxruntime_genai"
    if_missing = "onnxruntime-genai cannot be imported; activate AMD's Python environment"

    def __init__(self, folder: Path, decoder: dict[str, Any]) -> None:
        self.folder = folder
        session = decoder.get("session_options", {})
        self.providers = [name for entry in session.get("provider_options", []) for name in entry]
        # Whether it runs on npuc's operator library, as it did for the recording.
        self.is_reference = "custom_ops_library" in session and not self.providers
        # A pipeline with recurrent states knows padding by its id, which no token has.
        self.keeps_pad_id = "past_conv_names" in decoder.get("inputs", {})

    def device(self, genai: Any) -> str:
        return ", ".join(self.providers) or f"the CPU, {NO_NPU}"

    def start(self, genai: Any, recording: Recording, **search: int) -> Any:
        config = genai.Config(str(self.folder))
        # The runtime masks its padding token and stops at an end token, so name an unused one.
        unused = min(set(range(len(recording.tokens) + 1)) - set(recording.tokens.tolist()))
        ids = ("eos_token_id",) if self.keeps_pad_id else ("eos_token_id", "pad_token_id")
        config.overlay(json.dumps({"model": dict.fromkeys(ids, unused)}))
        model = genai.Model(config)
        parameters = genai.GeneratorParams(model)
        parameters.set_search_options(do_sample=False, **search)
        return genai.Generator(model, parameters)

    def replay(self, genai: Any, recording: Recording) -> list[Array]:
        """The logits of each step's last position."""
        generator = self.start(genai, recording, max_length=len(recording.tokens) + 1)
        rows = []
        for tokens in recording.steps:
            generator.append_tokens(tokens)
            rows.append(np.array(generator.get_logits()))
        return rows


class QnnBundle(GenaiBundle):
    if_missing = "onnxruntime-genai cannot be imported; pip install it and onnxruntime-qnn"

    def device(self, genai: Any) -> str:
        is_simulated = sys.platform == "linux" and platform.machine() == "x86_64"
        return f"Qualcomm's simulator, {NO_NPU}" if is_simulated else "qnn"

    def register(self, genai: Any) -> None:
        provider = importlib.import_module("onnxruntime_qnn")
        genai.register_execution_provider_library(
            provider.get_ep_name(), provider.get_library_path()
        )
        # With --attention fused, the provider looks for a file in the working directory.
        self.folder = self.folder.resolve()
        os.chdir(self.folder)

    def replay(self, genai: Any, recording: Recording) -> list[Array]:
        self.register(genai)
        generator = self.start(genai, recording)
        generator.append_tokens(recording.steps[0])
        rows = [np.array(generator.get_logits())]
        for [token] in recording.steps[1:]:
            # A token that is appended would be padded and run as a prompt, so force the choice.
            forced = np.full(rows[0].shape, -1e4, np.float32)
            forced[..., token] = 1e4
            generator.set_logits(forced)
            generator.generate_next_token()
            rows.append(np.array(generator.get_logits()))
        return rows

    def answer(self, genai: Any, question: str) -> str:
        self.register(genai)
        model = genai.Model(str(self.folder))
        tokenizer = genai.Tokenizer(model)
        messages = json.dumps([{"role": "user", "content": question}])
        # A prompt's padding counts towards max_length, so the loop limits the answer instead.
        parameters = genai.GeneratorParams(model)
        parameters.set_search_options(do_sample=False)
        generator = genai.Generator(model, parameters)
        generator.append_tokens(
            tokenizer.encode(tokenizer.apply_chat_template(messages, add_generation_prompt=True))
        )
        tokens: list[int] = []
        while not generator.is_done() and len(tokens) < LONGEST_ANSWER:
            generator.generate_next_token()
            tokens.append(generator.get_next_tokens()[0])
        return str(tokenizer.decode(tokens))


class OpenVinoBundle:
    module = "openvino"
    if_missing = "openvino cannot be imported; pip install it"
    is_reference = False

    def __init__(self, xml: Path) -> None:
        self.xml = xml

    def device(self, openvino: Any) -> str:
        core = openvino.Core()
        if "NPU" not in core.available_devices:
            return f"the NPU plugin with its parts on the CPU, {NO_NPU}"
        driver = core.get_property("NPU", "NPU_DRIVER_VERSION")
        return f"{core.get_property('NPU', 'FULL_DEVICE_NAME')}, driver {driver}"

    def replay(self, openvino: Any, recording: Recording) -> list[Array]:
        core = openvino.Core()
        model = core.read_model(self.xml)
        settings: dict[str, Any] = {
            "NPU_USE_NPUW": "YES",
            "NPUW_LLM": "YES",
            "NPUW_LLM_BATCH_DIM": 0,
            "NPUW_LLM_SEQ_LEN_DIM": 2,
            "NPUW_LLM_MAX_PROMPT_LEN": max(1024, len(recording.steps[0])),
            "NPUW_LLM_MIN_RESPONSE_LEN": max(128, len(recording.steps)),
        }
        if len(model.get_sinks()) < 10:  # The plugin fails to cut a model of under 5 layers.
            settings["NPUW_ONLINE_KEEP_BLOCKS"] = "2"
        if "NPU" not in core.available_devices:
            core.set_property("CPU", EXACT_CPU)
            settings |= NPU_PLUGIN_ON_CPU
        request = core.compile_model(model, "NPU", settings).create_infer_request()
        rows, end = [], 0
        for tokens in recording.steps:
            end += len(tokens)
            feeds = {
                "input_ids": np.array([tokens], np.int64),
                "attention_mask": np.ones((1, end), np.int64),
                "position_ids": np.arange(end - len(tokens), end, dtype=np.int64)[None],
                "beam_idx": np.zeros(1, np.int32),
            }
            rows.append(np.array(request.infer(feeds)["logits"][0, -1]))
        return rows

    def answer(self, openvino: Any, question: str) -> str:
        settings = {} if "NPU" in openvino.Core().available_devices else NPU_PLUGIN_ON_CPU
        genai = importlib.import_module("openvino_genai")
        pipeline = genai.LLMPipeline(self.xml.parent, "NPU", **settings)
        return str(pipeline.generate(question, max_new_tokens=LONGEST_ANSWER, do_sample=False))


def open_package(path: Path | str, function: str | None = None) -> Any:
    coreml = importlib.import_module("coremltools")
    units = coreml.ComputeUnit.CPU_AND_NE
    return coreml.models.MLModel(str(path), compute_units=units, function_name=function)


class StatelessDecoder:
    """One sequence. Each token goes through all packages, and each package has its own caches."""

    def __init__(self, folder: Path, load: Callable[..., Any] = open_package) -> None:
        manifest = read_json(folder / "manifest.json")
        options = manifest["options"]
        self.table = np.load(folder / f"{options['model_name']}.embeddings.npy", mmap_mode="r")
        self.packages = [load(folder / each["file"]) for each in manifest["partitions"]]
        self.capacity: int = options["max_seq_len"]
        self.position = 0
        # The update multiplies what is there by zero, which would keep a NaN.
        self.caches = [
            {
                each.name: np.zeros(each.type.multiArrayType.shape, np.float16)
                for each in package.get_spec().description.input
                if each.name in ("key_cache", "value_cache")
            }
            for package in self.packages
        ]

    def prefill(self, tokens: Array) -> Array:
        for token in tokens[:-1]:
            self.step(token)
        return self.step(tokens[-1])

    def step(self, token: int) -> Array:
        """The logits of the token that follows."""
        if self.position == self.capacity:
            raise ValueError("the cache is full; compile with a larger --max-seq-len")
        places = np.arange(self.capacity)[None]
        feeds = {
            "input_embeds": np.array(self.table[token]).reshape(1, -1, 1, 1),
            "cache_length": np.array([self.position], np.int32),
            "key_padding_mask": np.where(places <= self.position, 0, -30000).astype(np.float16),
            "kv_cache_update_mask": (places == self.position).astype(np.float16),
        }
        for package, caches in zip(self.packages, self.caches, strict=True):
            results = package.predict(feeds | caches)
            caches.update({name: results[f"new_{name}"] for name in caches})
            feeds["input_embeds"] = results["hidden_states"]
        self.position += 1
        return np.asarray(results["logits"][0, 0])


class StatefulDecoder:
    """One sequence, in the calls that ANEMLL's hosts make."""

    def __init__(self, folder: Path, load: Callable[..., Any] = open_package) -> None:
        manifest = read_json(folder / "manifest.json")
        self.options = manifest["options"]
        first, *chunks, last = (folder / each["file"] for each in manifest["partitions"])
        self.embeddings, self.head = load(first), load(last)
        self.decodes = [load(path, "infer") for path in chunks]
        self.prefills = [load(path, "prefill") for path in chunks]
        self.state = self.prefills[0].make_state()
        self.capacity: int = self.options["max_seq_len"]
        self.position = 0

    def call(self, chunks: list[Any], tokens: Array, first: int) -> Array:
        positions = np.arange(first, first + len(tokens), dtype=np.int32)
        mask = np.where(np.arange(self.capacity) <= positions[:, None], 0, -np.inf)
        feeds = {
            "position_ids": positions,
            "causal_mask": mask.astype(np.float16)[None, None],
            "current_pos": positions[:1],
        }
        hidden: Array = self.embeddings.predict({"input_ids": tokens[None]})["hidden_states"]
        for chunk in chunks:
            results = chunk.predict(feeds | {"hidden_states": hidden}, self.state)
            hidden = results["output_hidden_states"]
        return hidden

    def prefill(self, tokens: Array) -> Array:
        length = self.options["prefill_length"]
        padded = np.pad(tokens, (0, -len(tokens) % length))
        for first in range(0, len(padded), length):
            self.call(self.prefills, padded[first : first + length], first)
        # A prefill only fills the state, so the last token runs again.
        self.position = len(tokens) - 1
        return self.step(tokens[-1])

    def step(self, token: int) -> Array:
        hidden = self.call(self.decodes, np.array([token], np.int32), self.position)
        self.position += 1
        parts = self.head.predict({"hidden_states": hidden})
        logits = np.concatenate([parts[f"logits{i + 1}"].ravel() for i in range(len(parts))])
        return logits[: self.options["vocabulary"]]


class CoreMlBundle:
    module = "coremltools"
    if_missing = "coremltools cannot be imported; pip install it"
    is_reference = False

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder = folder
        self.is_stateful = "prefill_length" in manifest["options"]
        self.paths = [str(folder / each["file"]) for each in manifest["partitions"]]

    def device(self, coreml: Any) -> str:
        return "Core ML, on the CPU and the Neural Engine as it sees fit"

    def start(self) -> StatefulDecoder | StatelessDecoder:
        form = StatefulDecoder if self.is_stateful else StatelessDecoder
        return form(self.folder, open_package)

    def replay(self, coreml: Any, recording: Recording) -> list[Array]:
        decoder, (prompt, *rest) = self.start(), recording.steps
        return [decoder.prefill(prompt), *(decoder.step(token) for [token] in rest)]

    def answer(self, coreml: Any, question: str) -> str:
        transformers = importlib.import_module("transformers")
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.folder)
        messages = [{"role": "user", "content": question}]
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        # Chat models end a turn with other tokens than a text.
        settings = self.folder / "generation_config.json"
        listed = read_json(settings).get("eos_token_id", []) if settings.exists() else []
        ends = [tokenizer.eos_token_id, *np.ravel(listed)]
        decoder = self.start()
        prompt = np.array(tokenizer.encode(text, add_special_tokens=False), np.int32)
        tokens = [int(decoder.prefill(prompt).argmax())]
        room = min(LONGEST_ANSWER, decoder.capacity - decoder.position)
        while tokens[-1] not in ends and len(tokens) <= room:
            tokens.append(int(decoder.step(tokens[-1]).argmax()))
        return str(tokenizer.decode(tokens, skip_special_tokens=True))

    def say_placement(self, coreml: Any) -> None:
        for path in self.paths:
            description = coreml.utils.load_spec(path).description
            for function in [each.name for each in description.functions] or ["main"]:
                try:
                    placement = placement_of(coreml, path, function)
                except Exception as error:  # Core ML's errors have no narrower base class.
                    placement = f"not known: {error}"
                say("plan", f"{Path(path).name}, {function}: {placement}")


def placement_of(coreml: Any, path: str, function: str) -> str:
    """Where MLComputePlan puts the operators. It plans only a package's default function."""
    plans = importlib.import_module("coremltools.models.compute_plan")
    with tempfile.TemporaryDirectory() as folder:
        if function == "prefill":
            alone = coreml.utils.MultiFunctionDescriptor()
            alone.add_function(path, function, function)
            alone.default_function_name = function
            path = f"{folder}/alone.mlpackage"
            coreml.utils.save_multifunction(alone, path)
        # A package that is not compiled would end the process.
        compiled = coreml.utils.compile_model(path, f"{folder}/compiled.mlmodelc")
        plan = plans.MLComputePlan.load_from_path(compiled, coreml.ComputeUnit.CPU_AND_NE)
        devices: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        for each in plan.model_structure.program.functions[function].block.operations:
            if usage := plan.get_compute_device_usage_for_mlprogram_operation(each):
                device = type(usage.preferred_compute_device).__name__
                devices[device.removeprefix("ML").removesuffix("ComputeDevice")][
                    each.operator_name
                ] += 1
    return "; ".join(
        f"{device} {counts.total()}"
        + ("" if device == "NeuralEngine" else f" ({', '.join(sorted(counts))})")
        for device, counts in sorted(devices.items())
    )


Bundle = GenaiBundle | OpenVinoBundle | CoreMlBundle


def open_bundle(folder: Path) -> Bundle:
    if any(folder.glob("*.mlpackage")):
        return CoreMlBundle(folder, read_json(folder / "manifest.json"))
    if (folder / "openvino_model.xml").is_file():
        return OpenVinoBundle(folder / "openvino_model.xml")
    decoder = read_json(folder / "genai_config.json")["model"]["decoder"]
    return (QnnBundle if "pipeline" in decoder else GenaiBundle)(folder, decoder)


def runtime_of(bundle: Bundle) -> Any:
    os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
    return importlib.import_module(bundle.module)


def chat(usage: str | None) -> None:
    """The command line of a chat script: BUNDLE QUESTION."""
    if len(sys.argv) != 3:
        sys.exit(usage)
    bundle = open_bundle(Path(sys.argv[1]))
    if not isinstance(bundle, QnnBundle | OpenVinoBundle | CoreMlBundle):
        sys.exit("this bundle is for AMD's NPU or the CPU; use chat.py")
    print(bundle.answer(runtime_of(bundle), sys.argv[2]))


def say_versions() -> None:
    say("system", f"{platform.platform()}, {platform.processor() or platform.machine()}")
    packages = {
        f"{each.name} {each.version}"
        for each in importlib.metadata.distributions()
        if (each.name or "")
        .lower()
        .startswith(("coreml", "onnxruntime", "openvino", "ryzen", "npuc", "numpy"))
    }
    say("python", ", ".join([platform.python_version(), *sorted(packages)]))
    for variable in ("RYZEN_AI_INSTALLATION_PATH", "RYZENAI_EP_PATH"):
        if variable in os.environ:
            say("setting", f"{variable}={os.environ[variable]}")


def check_logits(runtime: Any, bundle: Bundle, recording: Recording) -> bool:
    try:
        actual = np.array([row.ravel() for row in bundle.replay(runtime, recording)], np.float64)
    except Exception as error:  # The runtime's errors have no narrower base class.
        say("logits", f"FAILED: the bundle does not run: {error}")
        return False
    expected = recording.logits
    if actual.shape != expected.shape:
        say("logits", f"FAILED: they are {actual.shape}, and the recording's {expected.shape}")
        return False
    errors = np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1)
    say("errors", f"prefill {errors[0]:.3g}, decode " + " ".join(f"{e:.3g}" for e in errors[1:]))
    agreed = int((actual.argmax(axis=1) == expected.argmax(axis=1)).sum())
    say("top-1", f"{agreed} of {len(errors)} positions agree")

    margin = LIBRARY_MARGIN if bundle.is_reference else DEVICE_MARGIN
    figures: dict[str, tuple[Any, Any]] = {
        "median": (np.median(errors), np.median(recording.cpu_errors))
    }
    if recording.has_experts:
        # A near tie may send any one token to another expert, so the worst position says little.
        figures["prefill"] = (errors[0], max(recording.cpu_errors[0], EXPERT_SWITCH / margin))
    else:
        figures["worst"] = (errors.max(), recording.cpu_errors.max())
    held = bool(np.isfinite(errors).all())
    for name, (figure, on_cpu) in figures.items():
        limit = margin * max(on_cpu, LEAST_ERROR)
        verdict = "ok" if figure <= limit else "FAILED"
        say("logits", f"{verdict}: {name} relative L2 error {figure:.3g} (limit {limit:.3g})")
        held &= bool(figure <= limit)
    return held


def compare_packing(dispatch: Any, case: PackerCase) -> str | None:
    """How AMD's bytes differ from npuc's, if they do."""
    attributes = dispatch.Attributes()
    settings = {"K": case.k, "N": case.n, "block_size": case.block_size, "mladf_version": "v2"}
    settings |= {"asymmetric_quant": True, "bias_en": case.has_bias, "lora": False}
    for key, value in settings.items():
        attributes.set(key, value)
    pack = dispatch.matmulnbits.matmulnbits_pack_const_float32
    blob, size, k, n = pack(*case.operands, attributes)
    theirs = np.frombuffer(bytes(blob), np.uint8)[:size]
    ours = case.padded_to(k, n)
    if len(theirs) != len(ours):
        return f"AMD's {k} x {n} blob has {len(theirs)} bytes, and npuc's {len(ours)}"
    wrong = np.flatnonzero(theirs != ours)
    return f"{len(wrong)} bytes of {k} x {n} differ, from byte {wrong[0]}" if len(wrong) else None


def check_packer(cases: list[PackerCase]) -> bool:
    if not cases:
        return True
    try:
        dispatch = importlib.import_module("ryzenai_dynamic_dispatch")
        if not hasattr(dispatch, "matmulnbits"):
            importlib.import_module("ryzenai_dynamic_dispatch.matmulnbits")
    except (ImportError, OSError) as error:
        say("packer", f"not compared, since AMD's packer cannot be imported: {error}")
        return True
    held = True
    for case in cases:
        name = f"blocks of {case.block_size}" + (" with a bias" if case.has_bias else "")
        try:
            difference = compare_packing(dispatch, case)
        except Exception as error:  # Another release may have another interface.
            say("packer", f"not compared: {name}: {type(error).__name__}: {error}")
            continue
        if difference is None:
            say("packer", f"ok: {name}")
        elif case.is_used:
            say("packer", f"FAILED: {name}: {difference}")
            held = False
        else:
            say("packer", f"note: {name}, which this bundle does not use: {difference}")
    return held


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("bundle", type=Path, help="the bundle's folder")
    parser.add_argument("recording", type=Path, help="the file of npuc validate --record")
    arguments = parser.parse_args()
    try:
        subject = f"{arguments.bundle} is no bundle"
        bundle = open_bundle(arguments.bundle)
        subject = f"{arguments.recording} is no recording"
        recording = Recording(arguments.recording)
        subject = bundle.if_missing
        runtime = runtime_of(bundle)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ImportError) as error:
        parser.error(ascii(f"{subject} ({type(error).__name__}: {error})")[1:-1])

    say_versions()
    say("bundle", recording.build)
    if recording.is_of_another_build(arguments.bundle):
        say("warning", "the recording is of another build; record again with npuc validate")
    say("runs on", bundle.device(runtime))
    if isinstance(bundle, CoreMlBundle):
        bundle.say_placement(runtime)
    held = check_packer(recording.packer)
    held &= check_logits(runtime, bundle, recording)
    say("verdict", "PASS" if held else "FAIL")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
