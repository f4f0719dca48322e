"""Create a conda environment with py-rattler, for machines with no conda of any kind.

python create_environment.py environment.yml PREFIX
"""

import asyncio
import os
import sys
from pathlib import Path

import yaml
from rattler import MatchSpec, VirtualPackage, install, solve


async def create(specification: Path, prefix: Path) -> None:
    environment = yaml.safe_load(specification.read_text())
    channels = [channel for channel in environment["channels"] if channel != "nodefaults"]
    packages = [MatchSpec(line, strict=False) for line in environment["dependencies"]]
    records = await solve(channels, packages, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
    # rattler's threads may still be running, and can crash an orderly exit.
    os._exit(0)
