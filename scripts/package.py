"""Makes the tarball and the wheel from the build: package.py TOOLCHAIN_PREFIX OUTPUT_FOLDER."""

import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from wheel.wheelfile import WheelFile

from scripts.completions import write_completions
from scripts.distribution import read_metadata

ROOT = Path(__file__).resolve().parent.parent
# npuc loads these libraries with dlopen, so ldd does not list them. CMake installs the wheels'.
LOADED_ON_FIRST_USE = ("libcurl.so.4", "libcrypto.so.3")
# These packages' headers or data are in npuc, so their licences ship although no library does.
WITHOUT_LIBRARY = {"ca-certificates", "cli11", "nlohmann_json", "rapidjson"}
# The toolchain links against glibc 2.28.
PLATFORM = f"manylinux_2_28_{platform.machine()}"


def needed_libraries(toolchain: Path) -> set[Path]:
    needed = {toolchain / "lib" / name for name in LOADED_ON_FIRST_USE}
    for file in (ROOT / "build/bin/npuc", *needed):
        paths = map(
            Path, re.findall(r"=> (/.*) \(0x", subprocess.check_output(["ldd", file], text=True))
        )
        needed |= {
            toolchain / "lib" / each.name
            for each in paths
            if each.resolve().is_relative_to(toolchain)
        }
    return needed


def copy_licences(toolchain: Path, libraries: set[Path], folder: Path) -> None:
    names = {f"lib/{library.resolve().name}" for library in libraries}
    for record in (toolchain / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if package["name"] not in WITHOUT_LIBRARY and names.isdisjoint(package["files"]):
            continue
        own = folder / package["name"]
        own.mkdir()
        (own / "PACKAGE").write_text(
            f"{package['name']} {package['version']}: {package['license']}\n"
        )
        unpacked = Path(package["extracted_package_dir"])
        # GCC's runtime libraries keep their licences in share/licenses.
        for texts in (unpacked / "info/licenses", unpacked / "share/licenses"):
            if texts.is_dir():
                shutil.copytree(texts, own, dirs_exist_ok=True)


def install(toolchain: Path, prefix: Path) -> None:
    subprocess.run(
        ["cmake", "--install", ROOT / "build", "--prefix", prefix],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    libraries = needed_libraries(toolchain)
    for library in libraries:
        shutil.copy(library, prefix / "lib")
    for name in ("bin/npuc", "lib/libnpuc.so", *(f"lib/{library.name}" for library in libraries)):
        strip = toolchain / "bin" / f"{platform.machine()}-conda-linux-gnu-strip"
        subprocess.run([strip, "--strip-unneeded", prefix / name], check=True)
        subprocess.run(
            ["patchelf", "--set-rpath", "$ORIGIN/../lib", "--force-rpath", prefix / name],
            check=True,
        )
    copy_licences(toolchain, libraries, prefix / "share/licenses")
    write_completions(prefix / "bin/npuc", prefix / "share")


def write_wheel(prefix: Path, version: str, folder: Path) -> None:
    info = f"npuc-{version}.dist-info"
    with WheelFile(folder / f"npuc-{version}-py3-none-{PLATFORM}.whl", "w") as wheel:
        for file in sorted((ROOT / "python/npuc").glob("*.*")):
            wheel.write(str(file), f"npuc/{file.name}")
        for file in sorted(filter(Path.is_file, prefix.rglob("*"))):
            place = file.relative_to(prefix)
            is_for_cxx = (
                place.parts[0] == "include" or "cmake" in place.parts or file.name == "libnpuc.so"
            )
            if not is_for_cxx:
                wheel.write(str(file), f"npuc/_native/{place}")
        metadata = read_metadata()
        wheel.writestr(f"{info}/METADATA", bytes(metadata.as_rfc822()))
        wheel.write(str(ROOT / "LICENSE"), f"{info}/licenses/LICENSE")
        wheel.writestr(
            f"{info}/WHEEL",
            "Wheel-Version: 1.0\nGenerator: npuc\nRoot-Is-Purelib: false\n"
            f"Tag: py3-none-{PLATFORM}\n",
        )
        scripts = "".join(f"{name} = {entry}\n" for name, entry in metadata.scripts.items())
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{scripts}")


def main(toolchain: Path, folder: Path) -> None:
    version = subprocess.check_output([ROOT / "build/bin/npuc", "--version"], text=True).split()[1]
    name = f"npuc-{version}-linux-{platform.machine()}"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as staging:
        prefix = Path(staging) / name
        install(toolchain.resolve(), prefix)
        with tarfile.open(folder / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
            archive.add(prefix, name)
        write_wheel(prefix, version, folder)
    print(*sorted(folder.glob(f"npuc-{version}-*")), sep="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
