"""The metadata and the source archive of the Python package, from pyproject.toml."""

import io
import re
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

from pyproject_metadata import StandardMetadata

ROOT = Path(__file__).resolve().parent.parent


def read_metadata() -> StandardMetadata:
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    [version] = re.findall(r"project\(npuc VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    pyproject["project"] |= {"version": version, "dynamic": []}
    return StandardMetadata.from_pyproject(pyproject, ROOT)


def source_files() -> list[str]:
    """An unpacked source archive has no Git, and so lists its files itself."""
    listing = ROOT / "SOURCES.txt"
    if listing.exists():
        return listing.read_text().splitlines()
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return sorted(name for name in names if (ROOT / name).is_file())


def write_sdist(folder: Path) -> Path:
    metadata, names = read_metadata(), source_files()
    stem = f"{metadata.name}-{metadata.version}"
    generated = {"PKG-INFO": bytes(metadata.as_rfc822()), "SOURCES.txt": "\n".join(names).encode()}
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for name in names:
            archive.add(ROOT / name, f"{stem}/{name}")
        for name, content in generated.items():
            entry = tarfile.TarInfo(f"{stem}/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


if __name__ == "__main__":
    print(write_sdist(Path(sys.argv[1])))
