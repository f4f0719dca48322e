"""Compile, run, validate, evaluate and inspect models with npuc, and embed or rank texts.

Each function runs the `npuc` command of its name, and gives that command's JSON. A keyword is a
flag: `max_seq_len=2048` is `--max-seq-len 2048`, True is a bare flag, a list repeats the flag, and
None leaves it out. `npuc COMMAND --help` describes them. A model may be an `hf://` name.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ._command import NATIVE, Error, Flag, Scalar, StrPath, call

__all__ = [
    "Error",
    "compile",
    "devices",
    "diff",
    "embed",
    "eval",
    "inspect",
    "ops_library_path",
    "passes",
    "rank",
    "run",
    "validate",
]

Device = Literal["npu", "simulator", "cpu"]
Texts = str | Sequence[str]
Paths = StrPath | Sequence[StrPath]


def compile(
    source: StrPath,
    output: StrPath | None = None,
    *,
    target: str | None = None,
    adapter: StrPath | None = None,
    max_seq_len: int | None = None,
    pooling: Literal["cls", "mean", "max", "last", "yes-no"] | None = None,
    model_name: str | None = None,
    threads: int | None = None,
    force: bool = False,
    sync: bool = False,
    dry_run: bool = False,
    verbose: bool = False,
    # Quantization.
    quantize: str | bool | None = None,
    block_size: int | None = None,
    requantize: bool = False,
    symmetric: bool = False,
    keep_float: Texts | None = None,
    keep_int8: Texts | None = None,
    head: Literal["int4", "int8", "float"] | None = None,
    embedding: Literal["float", "int8", "int4"] | None = None,
    calibrate: bool = False,
    no_calibrate: bool = False,
    calibration_text: StrPath | None = None,
    calibration_tokens: int | None = None,
    max_size: int | str | None = None,
    # target="ryzenai".
    strategy: StrPath | None = None,
    attributes: Mapping[str, Scalar] | Texts | None = None,
    kernels: str | None = None,
    txn_library: Paths | None = None,
    on_missing: str | None = None,
    npu_layers: int | None = None,
    npu_memory: int | str | None = None,
    cpu_nodes: Texts | None = None,
    min_offload: float | str | None = None,
    split: bool = False,
    runtime: str | None = None,
    # target="qnn". The first is for target="coreml" too.
    prefill_length: int | None = None,
    chip: Literal["x-elite", "x2-elite"] | None = None,
    parts: int | None = None,
    attention: Literal["plain", "fused", "cpu"] | None = None,
    activations: Literal["fp16", "uint16"] | None = None,
    qnn_provider: StrPath | None = None,
    share_binaries: bool = False,
    # target="openvino".
    channel_wise: bool = False,
    # target="coreml".
    stateful: bool = False,
    stateless: bool = False,
    palettize: int | str | None = None,
    palette_group: int | None = None,
    chunks: int | None = None,
    # The passes.
    time_passes: bool = False,
    verify_each: bool = False,
    dump_ir: StrPath | None = None,
    skip_pass: Texts | None = None,
    stop_after: str | None = None,
    **flags: Flag,
) -> dict[str, Any]:
    """Gives the report. With `dry_run=True`, no output is needed."""
    return call("compile", locals(), "source")


def run(
    bundle: StrPath,
    prompt: str,
    *,
    device: Device | None = None,
    system: str | None = None,
    tools: StrPath | None = None,
    max_tokens: int | None = None,
    greedy: bool = False,
    temperature: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    **flags: Flag,
) -> dict[str, Any]:
    """Has the bundle answer, on the NPU if it can. See the keys "text" and "device"."""
    return call("run", locals(), "bundle", "prompt")


def embed(
    bundle: StrPath,
    texts: Texts,
    *,
    prompt: str | None = None,
    device: Device | None = None,
    threads: int | None = None,
    **flags: Flag,
) -> dict[str, Any]:
    """Gives a list of floats for each text under the key "embeddings". See also the key "cut"."""
    return call("embed", locals(), "bundle", piped="texts")


def rank(
    bundle: StrPath,
    query: str,
    texts: Texts,
    *,
    prompt: str | None = None,
    device: Device | None = None,
    threads: int | None = None,
    **flags: Flag,
) -> dict[str, Any]:
    """Gives a score for each text under the key "scores". A higher score is a better match."""
    return call("rank", locals(), "bundle", "query", piped="texts")


def validate(
    bundle: StrPath,
    against: StrPath | None = None,
    *,
    device: Device | None = None,
    adapter: StrPath | None = None,
    tokens: Sequence[int] | str | None = None,
    prefill: int | None = None,
    decode: int | None = None,
    seed: int | None = None,
    max_error: float | None = None,
    whole: bool = False,
    threads: int | None = None,
    expect: StrPath | None = None,
    update: bool = False,
    record: StrPath | None = None,
    junit: StrPath | None = None,
    markdown: StrPath | None = None,
    txn_library: Paths | None = None,
    qnn_provider: StrPath | None = None,
    **flags: Flag,
) -> dict[str, Any]:
    """Gives the checks. If one fails, the Error has them."""
    return call("validate", locals(), "bundle")


def eval(
    bundle: StrPath,
    against: StrPath,
    text: StrPath,
    *,
    adapter: StrPath | None = None,
    tokens: int | None = None,
    layer_tokens: int | None = None,
    texts: int | None = None,
    expect: StrPath | None = None,
    threads: int | None = None,
    **flags: Flag,
) -> dict[str, Any]:
    """Gives what the bundle loses on the text in the file `text`."""
    return call("eval", locals(), "bundle")


def inspect(
    path: StrPath,
    *,
    html: StrPath | None = None,
    pooling: Literal["cls", "mean", "max", "last", "yes-no"] | None = None,
    verbose: bool = False,
    target: str | None = None,
    strategy: StrPath | None = None,
    kernels: str | None = None,
    txn_library: Paths | None = None,
    max_seq_len: int | None = None,
    **flags: Flag,
) -> dict[str, Any]:
    """Gives what a model or a bundle holds, and what the passes make of it."""
    return call("inspect", locals(), "path")


def diff(a: StrPath, b: StrPath, **flags: Flag) -> dict[str, Any]:
    """Gives the differences between two builds, whether or not there are any."""
    try:
        return call("diff", locals(), "a", "b")
    except Error as error:
        if error.result is None:
            raise
        return error.result


def passes(**flags: Flag) -> dict[str, Any]:
    """Gives every pass, with its name and summary, under the key "passes"."""
    return call("passes", locals())


def devices(**flags: Flag) -> dict[str, Any]:
    """Gives this machine's NPUs under the key "devices", each with the software that it needs."""
    return call("devices", locals())


def ops_library_path() -> Path:
    """For ONNX Runtime's `register_custom_ops_library`."""
    return next((NATIVE / "lib").glob("*npuc_ops.*"))
