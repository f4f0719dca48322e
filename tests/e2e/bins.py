"""Made-up libraries of transaction bins."""

import struct
import zipfile
import zlib

LENGTHS = (32, 64, 128)


def transaction(name):
    """A well-formed bin, with content of its own."""
    write = struct.pack("<B7xQII", 0, 0x1000, zlib.crc32(name.encode()), 24)
    operations = write + struct.pack("<B3xII", 131, 12, 7)
    return struct.pack("<6B2xII", 0, 1, 4, 6, 8, 1, 2, 16 + len(operations)) + operations


def matmuls(k, n, group=32, lengths=(1, *LENGTHS), tag="v1_a16fw3acc16f"):
    return [f"mladfmatmulbias/mladf_2x4x4_{tag}_{m}_{k}_{n}_{group}.bin" for m in lengths]


def attention(heads, kv_heads, size, lengths=LENGTHS):
    forms = [
        f"bmm/bmm_v1_trans_a16w16_{heads}_S_{size}_{kv_heads}_{size}_S.bin",
        f"bmm/bmm_v1_a16w16_{heads}_S_S_{kv_heads}_S_{size}.bin",
        f"maskedsoftmax/maskedsoftmax_v1_a16_{heads}_S_S_{size}.bin",
    ]
    return [form.replace("S", str(length)) for form in forms for length in lengths]


def rope(heads, size, lengths=LENGTHS):
    return [f"mladfmharope/mharope_v1_input_trans_a16_{heads}_{s}_{size}.bin" for s in lengths]


def rows(kind, width, lengths=(1, *LENGTHS)):
    stem = {
        "norm": "mladfrmsnorm/rmsnorm_v1_a16",
        "add": "mladfadd/mladfadd_v1_a16a16",
        "silu": "silu/silu_v1_a16",
        "gelu": "gelu/gelu_v1_a16",
        "mul": "elwmul/elwmul_v1_a16a16",
    }[kind]
    return [f"{stem}_{m}_{width}.bin" for m in lengths]


# Covers the default Decoder. Its down projection and its head get padded.
TINY = [
    *matmuls(128, 128), *matmuls(128, 256), *matmuls(128, 512), *matmuls(384, 192),
    *attention(4, 2, 32), *rope(4, 32), *rope(2, 32),
    *rows("norm", 128), *rows("add", 128), *rows("silu", 256), *rows("mul", 256),
]  # fmt: skip


def v2(names):
    """The same bins under the names that the v2 kernels have, or are guessed to have."""
    return [
        n.replace("v1_a16fw3acc16f", "v2_abfp16wbfp16acc16f").replace("_v1_", "_v2_") for n in names
    ]


def v2_matmuls(*shapes, group=32, lengths=(1, 128)):
    return v2([name for k, n in shapes for name in matmuls(k, n, group, lengths)])


def without(names, *parts):
    return [name for name in names if not any(part in name for part in parts)]


def key(name):
    return name.removesuffix(".bin").replace("/", "_")


def write_listing(path, names):
    path.write_text("\n".join(names))
    return path


def write_zip(path, names, foreign=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, transaction(name))
        for name in foreign:
            archive.writestr(name, b"no transaction")
    return path


def write_folder(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(transaction(name))
    return folder
