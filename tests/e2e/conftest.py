import collections
import itertools
import os
import subprocess
import sys

import hub
import pytest
from helpers import ROOT, SHARED, Bundle, npuc

from scripts.plain_decoder import PlainDecoder
from scripts.seeded_decoder import Decoder

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}

NO_SHARED = "the reference data is not beside the checkout"


@pytest.fixture(scope="session", autouse=True)
def machine_with_no_npu(tmp_path_factory):
    """Otherwise a developer's own NPU would change the default target."""
    os.environ["NPUC_MACHINE"] = str(tmp_path_factory.mktemp("machine"))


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
        pytest.skip(NO_SHARED)
    return SHARED


@pytest.fixture
def plain(fresh):
    return lambda **options: PlainDecoder(**options).write(fresh("plain"))


# The chat models need the examples' requirements, so a test that uses one is marked `download`.
# Their folders are shared among tests, which must not write to them.


@pytest.fixture(scope="session")
def tiny_chat(tmp_path_factory, worker_id):
    """The checkpoint of scripts/tiny_chat.py. The first worker to ask trains it for all."""
    from filelock import FileLock

    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "tiny-chat"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            partial = tmp_path_factory.mktemp("training")
            subprocess.run([sys.executable, ROOT / "scripts/tiny_chat.py", partial], check=True)
            partial.rename(folder)
    return folder


@pytest.fixture(scope="session")
def smollm2_download():
    """SmolLM2's checkpoint and None, or None and the reason why it cannot be had."""
    try:
        return hub.download(hub.SMOLLM2), None
    except hub.Unavailable as error:
        return None, str(error)


@pytest.fixture(scope="module", params=["tiny", "smollm2"])
def chat_model(request):
    """Runs a test on the tiny chat model's checkpoint, and on SmolLM2's if it can be had."""
    if request.param == "tiny":
        return request.getfixturevalue("tiny_chat")
    folder, reason = request.getfixturevalue("smollm2_download")
    return folder or pytest.skip(reason)


@pytest.fixture(scope="session")
def best_chat_model(request, smollm2_download):
    """For a test too slow to run twice: SmolLM2's checkpoint, or else the tiny chat model's."""
    folder, _ = smollm2_download
    return folder or request.getfixturevalue("tiny_chat")


def pytest_runtest_call(item):
    # A property travels with the report, from an xdist worker to the summary.
    if "best_chat_model" in item.fixturenames and (reason := item.funcargs["smollm2_download"][1]):
        item.user_properties.append(("stand-in", reason))


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    counts = collections.Counter(
        (report.fspath, reason)
        for report in reports
        for name, reason in report.user_properties
        if name == "stand-in"
    )
    for (file, reason), count in sorted(counts.items()):
        terminalreporter.line(
            f"STAND-IN [{count}] {file}: the tiny chat model stood in, since {reason}", yellow=True
        )
    if skipped := sum(
        NO_SHARED in each.longreprtext for each in terminalreporter.getreports("skipped")
    ):
        terminalreporter.line(
            f"NO REFERENCE DATA: {skipped} tests were skipped, since ../shared is missing. Those that "
            "run once for each of its exports count as one test, and seeded models stand in for them.",
            yellow=True,
        )
