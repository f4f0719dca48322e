"""Compile, validate, evaluate and inspect models with npuc.

Each function runs the `npuc` command and gives its JSON. Any other flag is a keyword:
`max_seq_len=2048` is `--max-seq-len 2048`, True is a bare flag, and a list repeats the flag.
"""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

__all__ = ["Error", "compile", "eval", "inspect", "ops_library_path", "validate"]

_NATIVE = Path(__file__).resolve().parent / "_native"
_PROGRAM = _NATIVE / "bin/npuc"

StrPath = str | os.PathLike[str]
Scalar = StrPath | float | bool
Flag = Scalar | Sequence[Scalar] | Mapping[str, Scalar] | None


class Error(Exception):
    """`exit_code` is 1 for a failed check, 2 for bad input, and 3 if the system failed."""

    def __init__(self, message: str, exit_code: int, result: dict[str, Any] | None) -> None:
        super().__init__(message)
        self.exit_code = exit_code
        # The report or the validation, if it came to one.
        self.result = result


def _text(value: Scalar) -> str:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


# The flags that take a value, but that a caller would turn off or on with a bool.
_BOOLS = {("quantize", False): "none", ("quantize", True): "int4", ("palettize", False): "none"}


def _arguments(name: str, value: Flag) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        value = _BOOLS.get((name, value), value)
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, Mapping):
        return [f"{flag}={key}={_text(each)}" for key, each in value.items()]
    values = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    return [f"{flag}={_text(each)}" for each in values]


def _run(command: str, path: StrPath, flags: Mapping[str, Flag]) -> dict[str, Any]:
    arguments = [each for name, value in flags.items() for each in _arguments(name, value)]
    line = [os.fspath(_PROGRAM), command, os.fspath(Path(path).absolute()), *arguments, "--json"]
    process = subprocess.run(line, capture_output=True, encoding="utf-8", check=False)
    result: dict[str, Any] | None = json.loads(process.stdout) if process.stdout else None
    if process.returncode != 0 or result is None:
        raise Error(
            process.stderr.strip().removeprefix("npuc: error: "), process.returncode, result
        )
    return result


def compile(source: StrPath, output: StrPath | None = None, **flags: Flag) -> dict[str, Any]:
    """Gives the report. With `dry_run=True`, no output is needed."""
    return _run("compile", source, {"output": output, **flags})


def validate(bundle: StrPath, against: StrPath | None = None, **flags: Flag) -> dict[str, Any]:
    """Gives the checks. If one fails, the Error has them."""
    return _run("validate", bundle, {"against": against, **flags})


def eval(bundle: StrPath, against: StrPath, text: StrPath, **flags: Flag) -> dict[str, Any]:
    """Gives what the bundle loses on the text in the file `text`."""
    return _run("eval", bundle, {"against": against, "text": text, **flags})


def inspect(path: StrPath, **flags: Flag) -> dict[str, Any]:
    """Gives what a model or a bundle holds, and what the passes make of it."""
    return _run("inspect", path, flags)


def ops_library_path() -> Path:
    """For ONNX Runtime's `register_custom_ops_library`."""
    return _NATIVE / "lib/libnpuc_ops.so"
