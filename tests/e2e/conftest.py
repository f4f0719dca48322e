import itertools

import pytest
from helpers import SHARED, Bundle, npuc

from scripts.plain_decoder import PlainDecoder
from scripts.seeded_decoder import Decoder


@pytest.fixture
def fresh(tmp_path):
    """Gives a new path each time."""
    numbers = itertools.count()
    return lambda stem: tmp_path / f"{stem}{next(numbers)}"


@pytest.fixture
def export(fresh):
    return lambda builder=None, **options: Decoder(**options).write(fresh("export"), builder)


@pytest.fixture
def build(fresh):
    def run(source, *flags):
        folder = fresh("bundle")
        npuc("compile", source, "-o", folder, "--verify-each", *flags)
        return Bundle(folder)

    return run


@pytest.fixture
def shared():
    """Real exports and AMD's listings, which are kept outside the repository."""
    if not SHARED.is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return SHARED


@pytest.fixture
def plain(fresh):
    return lambda **options: PlainDecoder(**options).write(fresh("plain"))
