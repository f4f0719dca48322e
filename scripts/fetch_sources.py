"""Unpacks the sources of cmake/sources.txt: fetch_sources.py FOLDER.

They come from the index that pip uses, and from apt's Debian mirror or from DEBIAN_MIRROR.
"""

import hashlib
import html
import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urljoin
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parent.parent
# What Clang and Zig's headers refuse: a file, a regular expression, and its replacement.
PATCHES = [
    ("mimalloc/src/os.c", r"#include <sys/syscall\.h>", r"#ifdef __linux__\n\g<0>\n#endif"),
    ("onnx/onnx/checker.cc", r"<Windows\.h>", "<windows.h>"),
    (
        "onnx/onnx/common/scoped_resource.h",
        r"using ScopedHandle = .*",
        "struct ScopedHandle : std::unique_ptr<void, void (*)(HANDLE)> {"
        " explicit ScopedHandle(HANDLE h) : unique_ptr(h, close_handle) {} };",
    ),
    ("onnx/onnx/common/scoped_resource.h", r"#pragma once", "#pragma once\n#include <memory>"),
    # Zig has no frameworks of Apple's, and npuc asks for no time zone.
    (
        "grpc/abseil-cpp/absl/time/internal/cctz/src/time_zone_lookup.cc",
        r"defined\(__APPLE__\)",
        "0",
    ),
]


def download(url: str) -> bytes:
    with urlopen(url, timeout=300) as response:
        return bytes(response.read())


def on_pypi(path: str) -> str:
    """`path` is the project and the file."""
    project, file = path.split("/")
    # pip's help has the index that it would use, from whichever setting.
    command = [sys.executable, "-m", "pip", "download", "--help"]
    usage = subprocess.check_output(command, text=True, env=os.environ | {"COLUMNS": "1000"})
    [index] = re.findall(r"Python Package Index \(default (\S+)\)", usage)
    page = f"{index.rstrip('/')}/{project}/"
    links = re.findall(r'href="([^"#]+)', download(page).decode())
    return urljoin(page, next(html.unescape(each) for each in links if each.endswith(f"/{file}")))


def in_debian(path: str) -> str:
    mirror = os.environ.get("DEBIAN_MIRROR")
    if not mirror and shutil.which("apt-get"):
        command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
        mirror = next(iter(subprocess.check_output(command, text=True).split()), None)
    if not mirror:
        sys.exit("apt knows no mirror of Debian; run `apt-get update`, or set DEBIAN_MIRROR to one")
    return f"{mirror.rstrip('/')}/pool/main/{quote(path)}"


def unpack(archive: bytes, part: str, folder: Path) -> None:
    """Leaves out the archive's own top folder."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            path = PurePosixPath(*PurePosixPath(member.name).parts[1:])
            if member.isfile() and path.is_relative_to(part):
                tar.extract(member.replace(name=str(path.relative_to(part))), folder, filter="data")


def main(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for line in (ROOT / "cmake/sources.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        name, origin, path, checksum, *part = line.split()
        archive = download({"pypi": on_pypi, "debian": in_debian}[origin](path))
        if hashlib.sha256(archive).hexdigest() != checksum:
            sys.exit(f"{path} does not have the checksum of cmake/sources.txt")
        unpack(archive, "".join(part), folder / name)
    for name, pattern, replacement in PATCHES:
        file = folder / name
        file.write_text(re.sub(pattern, replacement, file.read_text()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
