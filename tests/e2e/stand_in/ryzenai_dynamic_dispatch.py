"""A stand-in for AMD's packer, from the published formulas of the v2 layout. It is not AMD's code.

STAND_IN_FAULT makes it differ: "signed" stores values less 8, and "bias" moves a bias at group 32.
"""

import os
from types import SimpleNamespace

import numpy as np


class Attributes(dict):
    set = dict.__setitem__


def nibbles(pairs, columns):
    return np.stack([pairs & 15, pairs >> 4], axis=-1).reshape(columns, -1)


def bf16(values):
    bits = values.view(np.uint32)
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def pack(quants, bias, scales, zero_points, attributes):
    assert (attributes["mladf_version"], attributes["asymmetric_quant"]) == ("v2", True)
    fault = os.environ.get("STAND_IN_FAULT")
    depth, width, group = attributes["K"], attributes["N"], attributes["block_size"]
    kernel_k, kernel_n = depth + 256, width + 192
    tile_bytes, leading = 16 * group + 128, 2 if group == 32 else 1
    slots = kernel_k // group + leading
    blob = np.zeros(kernel_n // 32 * slots * tile_bytes, np.uint8)
    n, k = np.indices((width, depth))
    c = n % 32

    def tile(slot):
        return ((n // 64 * slots + slot) * 2 + n // 32 % 2) * tile_bytes

    def put_nibbles(place, values):
        np.bitwise_or.at(blob, place, np.uint8((values ^ 8 * (fault == "signed")) << n % 2 * 4))

    def put_bf16(place, values):
        blob[place], blob[place + 1] = bf16(values) & 255, bf16(values) >> 8

    own = tile(leading + k // group)
    put_nibbles(own + c // 8 * 4 * group + 4 * (k % group) + c % 8 // 2, nibbles(quants, width))
    put_nibbles(own + 16 * group + c // 2, nibbles(zero_points, width)[n, k // group])
    put_bf16(own + 16 * group + 64 + 2 * c, scales.reshape(width, -1)[n, k // group])
    if attributes["bias_en"]:
        put_bf16(tile(int(fault == "bias" and group == 32)) + 2 * c, bias[n])
    return blob.view(np.int8), blob.size, kernel_k, kernel_n


matmulnbits = SimpleNamespace(matmulnbits_pack_const_float32=pack)
