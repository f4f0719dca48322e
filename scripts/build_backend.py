"""Lets pip install the repository: `./dev package` fetches the toolchain and builds the wheel."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any


def build_wheel(wheel_directory: str, *_: Any, **__: Any) -> str:
    # pip's isolation would also hide packages from the Python that ./dev sets up.
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["./dev", "package", folder], check=True, env=environment)
        (wheel,) = Path(folder).glob("*.whl")
        shutil.copy(wheel, wheel_directory)
    return wheel.name
