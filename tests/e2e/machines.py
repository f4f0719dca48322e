"""Machines for NPUC_MACHINE, in the forms that their systems give. The ids are those of the vendors' drivers."""

import json

RYZEN = "AMD Ryzen AI 9 HX 370 w/ Radeon 890M"
CORE_ULTRA = "Intel(R) Core(TM) Ultra 7 258V"
ORYON = "CPU implementer\t: 0x51\nCPU architecture: 8\nCPU variant\t: 0x2\nCPU part\t: 0x001"
WSL = "6.6.87.2-microsoft-standard-WSL2"


def linux(cpu, *devices, release="6.14.0", nodes=()):
    """Each device is its PCI id, its revision and its driver."""
    cpu = cpu if ":" in cpu else f"model\t\t: 36\nmodel name\t: {cpu}"
    files = {
        "proc/cpuinfo": f"processor\t: 0\n{cpu}\n\nprocessor\t: 1\n",
        "proc/sys/kernel/osrelease": release + "\n",
    }
    # Each vendor has other devices on the bus too.
    others = [("1022:1507", "00", None), ("8086:A84E", "10", "intel-lpss")]
    for slot, (pci_id, revision, driver) in enumerate([*others, *devices]):
        bound = f"DRIVER={driver}\n" if driver else ""
        files[f"sys/bus/pci/devices/{slot}/uevent"] = f"{bound}PCI_CLASS=118000\nPCI_ID={pci_id}\n"
        files[f"sys/bus/pci/devices/{slot}/revision"] = f"0x{revision}\n"
    return files | {f"dev/{node}": "" for node in nodes}


def windows(cpu, npu=None, driver="32.0.203.280"):
    devices = [{"id": r"PCI\VEN_1022&DEV_1507&SUBSYS_15071022&REV_00\3&2411E6FE&0&00"}]
    if npu:
        devices.append(
            {"id": npu} | ({"class": "ComputeAccelerator", "driver": driver} if driver else {})
        )
    hardware = {"system": "windows", "release": "26100", "processor": cpu, "devices": devices}
    return {"hardware.json": json.dumps(hardware)}


def mac(cpu):
    return {"hardware.json": json.dumps({"system": "macos", "release": "15.5", "processor": cpu})}


MACHINES = {
    "linux-strix": linux(RYZEN, ("1022:17F0", "10", "amdxdna")),
    "linux-halo-no-driver": linux(RYZEN, ("1022:17F0", "11", None)),
    "linux-phoenix": linux("AMD Ryzen 7 7840U", ("1022:1502", "00", "amdxdna")),
    "linux-lunar-lake": linux(CORE_ULTRA, ("8086:643E", "04", "intel_vpu")),
    "linux-snapdragon": linux(ORYON, nodes=["fastrpc-cdsp-secure"]),
    "linux-other-hexagon": linux(ORYON.replace("0x001", "0x805"), nodes=["fastrpc-cdsp"]),
    # The NPU is turned off in the firmware.
    "linux-none": linux(RYZEN),
    "wsl-ryzen": linux(RYZEN, release=WSL),
    "wsl-core-ultra": linux(CORE_ULTRA, release=WSL),
    "wsl-snapdragon": linux(ORYON, release=WSL),
    "wsl-none": linux("AMD Ryzen 7 5800X", release=WSL),
    "windows-krackan": windows(RYZEN, r"PCI\VEN_1022&DEV_17F0&SUBSYS_17F01022&REV_20\4&1&0&0142"),
    "windows-aie4": windows(RYZEN, r"PCI\VEN_1022&DEV_17F1&SUBSYS_17F11022&REV_10\4&1&0&0142"),
    "windows-meteor-lake-no-driver": windows(CORE_ULTRA, r"PCI\VEN_8086&DEV_7D1D&SUBSYS_0&REV_04\3&1&0&58", None),
    "windows-x-elite": windows("Snapdragon(R) X Elite - X1E78100 - Qualcomm(R) Oryon(TM) CPU", r"ACPI\QCOM0D0A\2&DABA3FF&0"),
    # The id of the X2's NPU is not public, so this one is made up.
    "windows-x2-elite": windows("Snapdragon(R) X2 Elite - X2E88100 - Qualcomm Oryon(TM) CPU", r"ACPI\QCOMFFFF\2&DABA3FF&0"),
    "windows-none": windows("Intel(R) Core(TM) i7-1260P"),
    "mac-m3": mac("Apple M3 Pro"),
    "mac-intel": mac("Intel(R) Core(TM) i9-9880H CPU @ 2.30GHz"),
}  # fmt: skip


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def write_machine(name, folder):
    """Gives the variable that makes npuc take it for its own."""
    return {"NPUC_MACHINE": str(write_files(folder, MACHINES[name]))}
