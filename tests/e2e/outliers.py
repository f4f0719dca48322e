"""A seeded checkpoint on which calibration pays, and what the tests of calibration measure."""

import shutil

import numpy as np
from helpers import TINY_LLAMA
from tiny_files import seeded_tensors, write_checkpoint

from scripts.decoding import Decoding
from scripts.llama_shapes import Llama


def with_outliers(factor=5):
    """As in a trained model, a few channels of each matmul's input are far larger than the rest."""
    tensors = seeded_tensors(Llama(), "checkpoint")
    for name, array in tensors.items():
        if name.endswith(("norm.weight", "up_proj.weight", "v_proj.weight")):
            array[5::16] *= factor
            array *= 2 / factor
    return tensors


def outlier_checkpoint(folder, tensors=None, config=()):
    """With a tokenizer."""
    write_checkpoint(folder, config, tensors or with_outliers())
    for file in TINY_LLAMA.glob("tokenizer*"):
        shutil.copy(file, folder)
    return folder


def logits(folder, tokens):
    decoding = Decoding(folder)
    decoding.reset(len(tokens))
    return decoding.step(tokens)


def loss(exact, bundle):
    tokens = np.random.default_rng(1).integers(0, 320, (16, 64))
    expected, actual = (logits(each, tokens) for each in (exact, bundle.folder))
    return np.linalg.norm(expected - actual) / np.linalg.norm(expected)


def record_of(bundle):
    return bundle.manifest["options"]["calibration"]


def warns(bundle, text):
    return any(text in warning for warning in bundle.report["warnings"])
