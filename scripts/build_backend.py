"""Lets pip and build make the packages: `./dev` fetches the toolchain, and builds them."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any


def build(command: str, pattern: str, directory: str) -> str:
    # pip's isolation would also hide packages from the Python that ./dev sets up.
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["./dev", command, folder], check=True, env=environment)
        (package,) = Path(folder).glob(pattern)
        shutil.copy(package, directory)
    return package.name


def build_wheel(wheel_directory: str, *_: Any, **__: Any) -> str:
    return build("package", "*.whl", wheel_directory)


def build_sdist(sdist_directory: str, *_: Any, **__: Any) -> str:
    return build("sdist", "*.tar.gz", sdist_directory)
