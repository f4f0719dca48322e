"""Runs the `npuc` program, with keywords for its flags."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent
# A wheel has the program inside the package, and a checkout in its build folder.
NATIVE = PACKAGE / "_native" if (PACKAGE / "_native").is_dir() else PACKAGE.parents[1] / "build"
PROGRAM = NATIVE / "bin" / ("npuc.exe" if sys.platform == "win32" else "npuc")

StrPath = str | os.PathLike[str]
Scalar = StrPath | float | bool
Flag = Scalar | Sequence[Scalar] | Mapping[str, Scalar] | None

# The flags that take a value, but that a caller would turn off or on with a bool.
BOOLS = {("quantize", False): "none", ("quantize", True): "int4", ("palettize", False): "none"}


class Error(Exception):
    """`exit_code` is 1 for a failed check, 2 for bad input, and 3 if the system failed."""

    def __init__(self, message: str, exit_code: int, result: dict[str, Any] | None) -> None:
        super().__init__(message)
        self.exit_code = exit_code
        # The report or the validation, if it came to one.
        self.result = result


def text_of(value: Scalar) -> str:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def arguments_of(name: str, value: Flag) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        value = BOOLS.get((name, value), value)
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, Mapping):
        return [f"{flag}={key}={text_of(each)}" for key, each in value.items()]
    values = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    return [f"{flag}={text_of(each)}" for each in values]


def call(
    command: str, parameters: Mapping[str, Any], *operands: str, piped: str = ""
) -> dict[str, Any]:
    """`parameters` are a function's locals(), of which `operands` name those that are no flags.

    `piped` names the texts that go to standard input, since a command line could not hold them.
    """
    flags = {**parameters, **parameters["flags"]}
    del flags["flags"]
    texts = flags.pop(piped) if piped else []
    lines = "".join(
        json.dumps(text) + "\n" for text in ([texts] if isinstance(texts, str) else texts)
    )
    words = [os.fspath(flags.pop(name)) for name in operands]
    arguments = [each for name, value in flags.items() for each in arguments_of(name, value)]
    line = [os.fspath(PROGRAM), command, *arguments, "--json", *(["--", *words] if words else [])]
    process = subprocess.run(line, input=lines, capture_output=True, encoding="utf-8", check=False)
    result: dict[str, Any] | None = (
        json.loads(process.stdout) if process.stdout.endswith("}\n") else None
    )
    if process.returncode != 0 or result is None:
        message = process.stderr.strip().removeprefix("npuc: error: ")
        raise Error(message, process.returncode, result)
    return result
