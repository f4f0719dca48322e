"""Makes the archive and the wheel from the build: package.py PLATFORM OUTPUT_FOLDER."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from wheel.wheelfile import WheelFile

from scripts.completions import write_completions
from scripts.distribution import read_metadata

ROOT = Path(__file__).resolve().parent.parent
# npuc loads these libraries with dlopen, so ldd does not list them. CMake installs the wheels'.
LOADED_ON_FIRST_USE = ("libcurl.so.4", "libcrypto.so.3")
# These packages' headers or data are in npuc, so their licences ship although no library does.
WITHOUT_LIBRARY = {"ca-certificates", "cli11", "nlohmann_json", "rapidjson", "xxhash"}
TOOLCHAIN = (ROOT / ".dev/cxx").resolve()


@dataclass
class Platform:
    archive: str
    wheel_tag: str


PLATFORMS = {
    "linux-x64": Platform("linux-x86_64", "manylinux_2_28_x86_64"),
    "linux-arm64": Platform("linux-aarch64", "manylinux_2_28_aarch64"),
    "windows-x64": Platform("windows-x64", "win_amd64"),
    "windows-arm64": Platform("windows-arm64", "win_arm64"),
    "macos-arm64": Platform("macos-arm64", "macosx_14_0_arm64"),
}


def needed_libraries() -> set[Path]:
    needed = {TOOLCHAIN / "lib" / name for name in LOADED_ON_FIRST_USE}
    for file in (ROOT / "build/bin/npuc", *needed):
        paths = map(
            Path, re.findall(r"=> (/.*) \(0x", subprocess.check_output(["ldd", file], text=True))
        )
        needed |= {
            TOOLCHAIN / "lib" / each.name
            for each in paths
            if each.resolve().is_relative_to(TOOLCHAIN)
        }
    return needed


def copy_licences(libraries: set[Path], folder: Path) -> None:
    names = {f"lib/{library.resolve().name}" for library in libraries}
    for record in (TOOLCHAIN / "conda-meta").glob("*.json"):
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


def install(build: Path, prefix: Path) -> None:
    command: list[str | Path] = ["cmake", "--install", build, "--prefix", prefix]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def add_source_licences(folder: Path) -> None:
    """Of what the program has from cmake/sources.txt, and from Zig's libraries."""
    zig = ROOT / ".dev/zig/ziglang/lib"
    parts = [*(ROOT / ".dev/sources").glob("*/"), zig / "libcxx", zig / "libc/mingw"]
    for part in parts:
        for text in part.iterdir():
            if text.name.startswith(("LICEN", "COPYING")) and part.name != "catch2":
                (folder / part.name).mkdir(exist_ok=True)
                shutil.copy(text, folder / part.name)
    # The archive that has these two leaves their licences out. The toolchain has the same releases.
    twins = {*TOOLCHAIN.glob("lib/libprotobuf.so"), *TOOLCHAIN.glob("lib/libabsl_base.so")}
    copy_licences(twins, folder)


def add_shared_libraries(prefix: Path) -> None:
    """The build for this machine links the toolchain's libraries."""
    libraries = needed_libraries()
    for library in libraries:
        shutil.copy(library, prefix / "lib")
    for name in ("bin/npuc", "lib/libnpuc.so", *(f"lib/{library.name}" for library in libraries)):
        strip = TOOLCHAIN / "bin" / "x86_64-conda-linux-gnu-strip"
        subprocess.run([strip, "--strip-unneeded", prefix / name], check=True)
        subprocess.run(
            ["patchelf", "--set-rpath", "$ORIGIN/../lib", "--force-rpath", prefix / name],
            check=True,
        )
    copy_licences(libraries, prefix / "share/licenses")
    write_completions(prefix / "bin/npuc", prefix / "share")


def write_wheel(prefix: Path, version: str, tag: str, folder: Path) -> None:
    info = f"npuc-{version}.dist-info"
    with WheelFile(folder / f"npuc-{version}-py3-none-{tag}.whl", "w") as wheel:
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
            f"Wheel-Version: 1.0\nGenerator: npuc\nRoot-Is-Purelib: false\nTag: py3-none-{tag}\n",
        )
        scripts = "".join(f"{name} = {entry}\n" for name, entry in metadata.scripts.items())
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{scripts}")


def main(name: str, folder: Path) -> None:
    platform, version = PLATFORMS[name], str(read_metadata().version)
    stem = f"npuc-{version}-{platform.archive}"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as staging:
        prefix = Path(staging) / stem
        if name == "linux-x64":
            install(ROOT / "build", prefix)
            add_shared_libraries(prefix)
        else:
            install(ROOT / "build" / name, prefix)
            add_source_licences(prefix / "share/licenses")
        if name.startswith("windows"):
            shutil.make_archive(str(folder.resolve() / stem), "zip", staging, stem)
        else:
            with tarfile.open(folder / f"{stem}.tar.gz", "w:gz", compresslevel=6) as archive:
                archive.add(prefix, stem)
        write_wheel(prefix, version, platform.wheel_tag, folder)
    print(*folder.glob(f"{stem}.*"), *folder.glob(f"*-{platform.wheel_tag}.whl"), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
