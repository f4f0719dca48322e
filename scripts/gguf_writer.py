"""Writes GGUF files of any version, also sparse ones, with no library."""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ALIGNMENT = 32
# The id of each type, and the weights and bytes of its blocks.
TYPES = {
    "F32": (0, 1, 4),
    "F16": (1, 1, 2),
    "BF16": (30, 1, 2),
    "Q4_0": (2, 32, 18),
    "Q8_0": (8, 32, 34),
    "Q2_K": (10, 256, 84),
    "IQ2_XS": (17, 256, 74),
    "Q4_K": (12, 256, 144),
    "Q6_K": (14, 256, 210),
    "NVFP4": (40, 64, 36),
}
SCALARS: dict[type, tuple[int, str]] = {bool: (7, "<?"), int: (4, "<I"), float: (6, "<f")}


@dataclass
class GgufTensor:
    # Outermost first.
    shape: Sequence[int]
    kind: str = "F32"
    # With none, the file gets a hole.
    data: bytes = b""

    @property
    def size(self) -> int:
        _, weights, size = TYPES[self.kind]
        return math.prod(self.shape) // weights * size


def aligned(offset: int) -> int:
    return -(-offset // ALIGNMENT) * ALIGNMENT


def write_gguf(
    path: Path, metadata: Mapping[str, Any], tensors: Mapping[str, GgufTensor], version: int = 3
) -> Path:
    def count(number: int) -> bytes:
        return struct.pack("<I" if version == 1 else "<Q", number)

    def encode(value: Any) -> tuple[int, bytes]:
        if isinstance(value, str):
            return 8, count(len(value.encode())) + value.encode()
        if isinstance(value, bytes):
            return 9, struct.pack("<I", 0) + count(len(value)) + value
        if isinstance(value, list):
            items = [encode(each) for each in value]
            # llama.cpp wants its lists of integers signed.
            start = struct.pack("<I", 5 if items[0][0] == 4 else items[0][0]) + count(len(items))
            return 9, start + b"".join(item for _, item in items)
        kind, layout = SCALARS[type(value)]
        return kind, struct.pack(layout, value)

    header = b"GGUF" + struct.pack("<I", version) + count(len(tensors)) + count(len(metadata))
    for key, value in metadata.items():
        kind, encoded = encode(value)
        header += encode(key)[1] + struct.pack("<I", kind) + encoded
    offsets = [0]
    for name, tensor in tensors.items():
        dims = b"".join(map(count, reversed(tensor.shape)))
        header += encode(name)[1] + struct.pack("<I", len(tensor.shape)) + dims
        header += struct.pack("<IQ", TYPES[tensor.kind][0], offsets[-1])
        offsets.append(aligned(offsets[-1] + tensor.size))
    with path.open("wb") as file:
        file.write(header)
        for offset, tensor in zip(offsets, tensors.values(), strict=False):
            file.seek(aligned(len(header)) + offset)
            file.write(tensor.data)
        file.truncate(aligned(len(header)) + offsets[-1])
    return path
