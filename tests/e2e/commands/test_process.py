"""How a command ends when it is stopped, or when memory runs out."""

import itertools
import os
import resource
import signal
import subprocess
import time

import pytest
from helpers import NPUC, TINY_LLAMA, npuc


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["process", "group"])
def test_a_signal_leaves_nothing_in_the_temporary_folder(build, tmp_path, name, send):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [NPUC, "run", build(TINY_LLAMA, "--target", "onnx").folder, "--max-tokens", "1"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as chat:
        chat.stdin.write(b"hi\n")
        chat.stdin.flush()
        chat.stdout.read(1)
        # It stands for the weights, which are there only while the model loads.
        [own] = scratch.iterdir()
        (own / "weights").write_text("0")
        send(chat.pid, getattr(signal, name))
        chat.wait()
    wait_until(lambda: not any(scratch.iterdir()))


def exit_code_within(size, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (size, size))

    return npuc(*arguments, exit_code=None, preexec_fn=cap).returncode


@pytest.mark.parametrize("command", ["compile", "inspect", "diff", "validate", "eval", "run"])
def test_too_little_memory_is_a_failure_of_the_system(build, tmp_path, command):
    bundle = build(TINY_LLAMA).folder
    arguments = {
        "compile": [TINY_LLAMA, "-o", tmp_path / "out", "--force"],
        "inspect": [TINY_LLAMA],
        "diff": [bundle, bundle],
        "validate": [bundle, "--against", TINY_LLAMA],
        "eval": [bundle, "--against", TINY_LLAMA, "--text", __file__, "--tokens", 16],
        "run": [bundle, "hi", "--max-tokens", 1],
    }[command]
    sizes = range(32 << 20, 1 << 30, 3 << 20)
    # In less memory, the system cannot load the program.
    sizes = itertools.dropwhile(lambda size: exit_code_within(size, "--version"), sizes)
    codes = (exit_code_within(size, command, *arguments) for size in sizes)
    assert next(code for code in codes if code != 3) == 0
