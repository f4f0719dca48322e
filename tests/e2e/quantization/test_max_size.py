"""--max-size, and the bound on a bundle's size in expectations."""

import json
import re
import shlex

import pytest
from helpers import TARGETS, UNQUANTIZED, Bundle, contents, npuc, validate
from outliers import loss, outlier_checkpoint, with_outliers

STOCK = ("--target", "onnx")
SENSITIVE = "model.layers.1.mlp.down_proj.weight"


@pytest.fixture
def source(fresh):
    tensors = with_outliers()
    tensors[SENSITIVE] *= 8
    return outlier_checkpoint(fresh("checkpoint"), tensors)


def size_of(folder):
    return sum(map(len, contents(folder).values()))


def least_size(source, *flags):
    refusal = npuc("compile", source, "--dry-run", "--max-size", 1000, *flags, exit_code=1).stderr
    return int(re.search(r"the least possible is .*, with --max-size (\d+)", refusal)[1])


def fitted(source, output, size, *flags):
    """The bundle, and the flags that are said to repeat it."""
    said = npuc("compile", source, "-o", output, "--max-size", size, *flags).stdout
    assert size_of(output) <= size
    return Bundle(output), shlex.split(re.search("give the same bundle: (.*)", said)[1])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("more", [0, 90_000])
def test_the_bundle_fits_and_the_printed_flags_repeat_it(source, fresh, build, target, more):
    flags = ("--target", target)
    bundle, chosen = fitted(source, fresh("bundle"), least_size(source, *flags) + more, *flags)
    assert contents(build(source, *flags, *chosen).folder) == contents(bundle.folder)
    if target == "ryzenai":
        assert bundle.report["offload"]["matmul_weight_percent"] == 100


@pytest.mark.parametrize("flags", [(), ("--calibration-tokens", 512)], ids=str)
def test_more_room_loses_less_and_goes_where_it_matters(source, fresh, build, flags):
    exact, flags = build(source, *UNQUANTIZED).folder, (*STOCK, *flags)
    least = least_size(source, *flags)
    bundles = [
        fitted(source, fresh("bundle"), least + more, *flags)[0] for more in (0, 110_000, 10**6)
    ]
    losses = [loss(exact, bundle) for bundle in bundles]
    assert losses[0] > 1.2 * losses[1] > 1.44 * losses[2]
    is_int8 = {
        each["name"]: "int8" in each for each in bundles[1].report["quantization"]["tensors"]
    }
    assert is_int8[SENSITIVE]
    assert sum(is_int8.values()) < len(is_int8) / 2
    validate(bundles[1], source)


def test_given_formats_stay(source, fresh):
    flags = (*STOCK, "--block-size", 64, "--head", "int8", "--keep-float", "o_proj")
    bundle, chosen = fitted(source, fresh("bundle"), least_size(source, *flags) + 50_000, *flags)
    assert not {"--block-size", "--head"} & set(chosen)
    assert (bundle.manifest["options"]["block_size"], bundle.operators["MatMul"]) == (64, 2)


def test_a_source_with_blocks_fits_or_does_not(export, fresh, build):
    source = export()
    least, output = least_size(source, *STOCK), fresh("bundle")
    npuc("compile", source, "-o", output, *STOCK, "--max-size", least - 1, exit_code=1)
    assert not output.exists()
    assert contents(build(source, *STOCK, "--max-size", least).folder) == contents(
        build(source, *STOCK).folder
    )


def test_bad_sizes_and_flags_are_named(source):
    for flags, message in (
        (("big",), "--max-size"),
        (("1GiB", "--no-calibrate"), "--no-calibrate"),
    ):
        assert (
            message
            in npuc("compile", source, "--dry-run", "--max-size", *flags, exit_code=2).stderr
        )


def test_expectations_bound_the_size(source, build, tmp_path):
    bundle, file = build(source, *STOCK), tmp_path / "expect.json"
    size = size_of(bundle.folder)
    file.write_text(json.dumps({"max_bundle_bytes": size}))
    validate(bundle, None, "--expect", file)
    file.write_text(json.dumps({"max_bundle_bytes": size - 1}))
    assert (
        f"but it is {size}"
        in validate(bundle, None, "--expect", file, exit_code=1)["first_failure"]["message"]
    )
