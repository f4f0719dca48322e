"""Every command on every target: beside its peer, by each interface, and at ten times the size."""

import dataclasses
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.encoders import write_texts
from bench.inputs import LLAMA_1B, checkpoint, smollm2
from bench.measure import NPUC, ROOT, Contender, Setup, remove, verdict
from scripts.llama_shapes import Llama

Command = Sequence[str | Path]
TARGETS = ("onnx", "qnn", "openvino", "coreml", "ryzenai")
PROMPT = "Tell me a long story."
TEXT = ROOT / "calibrate/text/own_text.txt"
PEERS = [sys.executable, "-m", "bench.command_peers"]
# The most time, as a multiple of the peer's, for onnx and for any other target.
BOUNDS = {"run": (1.1, 3), "eval": (0.5, 1), "eval, layers": (1, 1)}


def seconds(command: Command, rounds: int) -> float:
    contender = Contender(" ".join(map(str, command)), command)
    for _ in range(rounds):
        contender.run()
    return contender.median


def commands_for(source: Path, bundle: Path, target: str, tokens: int = 2048) -> dict[str, Command]:
    evaluate: list[str | Path] = [
        NPUC,
        "eval",
        bundle,
        "--against",
        source,
        "--text",
        TEXT,
        "--tokens",
        str(tokens),
    ]
    return {
        "compile": [NPUC, "compile", source, "-o", bundle, "--force", "--target", target],
        "inspect": [NPUC, "inspect", bundle],
        "diff": [NPUC, "diff", bundle, bundle],
        "validate": [NPUC, "validate", bundle, "--against", source],
        "run": [NPUC, "run", bundle, PROMPT, "--greedy", "--max-tokens", "32"],
        "eval": [*evaluate, "--layer-tokens", "0"],
        "eval, layers": evaluate,
    }


def peers_for(source: Path, bundle: Path) -> dict[str, Command]:
    """`bundle` is for onnx. The README compares `compile` with other compilers."""
    listing = (
        "import onnx, sys; onnx.printer.to_text(onnx.load(sys.argv[1], load_external_data=False))"
    )
    return {
        "compile": ["cp", "-rT", "--reflink=never", "-L", source, bundle.with_name("copy")],
        "inspect": [sys.executable, "-c", listing, bundle / "model.onnx"],
        "diff": ["sh", "-c", 'cat "$0"/* "$0"/* | sha256sum', bundle],
        "validate": [*PEERS, "compare", bundle, source, TEXT, "15"],
        "run": [*PEERS, "run", bundle, PROMPT],
        "eval": [*PEERS, "compare", bundle, source, TEXT, "2048"],
    }


def print_row(name: str, cells: Sequence[str]) -> None:
    print(f"{name:<22}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def against_peers(source: Path, setup: Setup, names: Sequence[str]) -> bool:
    bundles = {target: setup.scratch / target for target in TARGETS}
    peers = peers_for(source, bundles["onnx"])
    print_row("seconds (x the peer)", [*TARGETS, "peer"])
    missed = []
    peer = 0.0
    for name in names:
        times = {
            target: seconds(commands_for(source, bundles[target], target)[name], setup.rounds)
            for target in TARGETS
        }
        peer = seconds(peers[name], setup.rounds) if name in peers else peer
        print_row(
            name, [*(f"{time:.2f} ({time / peer:.2f})" for time in times.values()), f"{peer:.2f}"]
        )
        missed += [
            f"{name} on {target}"
            for target, time in times.items()
            if name in BOUNDS and time > peer * BOUNDS[name][target != "onnx"]
        ]
    return verdict(f"beyond their bounds: {', '.join(missed) or 'none'}", not missed)


def run_small(setup: Setup) -> bool:
    return against_peers(smollm2(), setup, list(commands_for(Path(), Path(), "")))


def with_chat_files(folder: Path) -> Path:
    for file in smollm2().glob("tokenizer*"):
        shutil.copy(file, folder)
    return folder


def run_large(setup: Setup) -> bool:
    source = with_chat_files(checkpoint(LLAMA_1B, setup.scratch / "1B"))
    return against_peers(source, setup, ["compile", "inspect", "diff", "validate", "run"])


def run_growth(setup: Setup) -> bool:
    small = Llama(layers=8, vocab=26_214, context=1024)
    sizes = {
        "small": (small, 200),
        "layers": (dataclasses.replace(small, layers=80), 200),
        "vocabulary": (dataclasses.replace(small, vocab=262_144), 200),
        "text": (small, 2000),
    }
    print_row("x the time, for 10x", TARGETS)
    times: dict[tuple[str, str], list[float]] = {}
    worst = 0.0
    for size, (llama, tokens) in sizes.items():
        source = checkpoint(llama, setup.scratch / size)
        for target in TARGETS:
            for name, command in commands_for(
                source, setup.scratch / target, target, tokens
            ).items():
                if size != "text" or name == "compile" or "eval" in name:
                    times.setdefault((size, name), []).append(seconds(command, setup.rounds))
        remove(source)
        for (own, name), row in times.items():
            if own == size != "small":
                ratios = [a / b for a, b in zip(row, times["small", name], strict=True)]
                print_row(f"{size}: {name}", [f"{ratio:.1f}" for ratio in ratios])
                worst = max(worst, *ratios)
    return verdict(f"the worst grows {worst:.1f}x (at most 13)", worst <= 13)


def run_interfaces(setup: Setup) -> bool:
    chat, bundle, embedder, reranker, texts = (
        smollm2(),
        *(setup.scratch / name for name in ("chat", "embedder", "reranker", "texts")),
    )
    for name, folder in (
        ("sentence-transformers/all-MiniLM-L6-v2", embedder),
        ("cross-encoder/ms-marco-MiniLM-L6-v2", reranker),
    ):
        seconds([NPUC, "compile", f"hf://{name}", "-o", folder, "--target", "onnx"], 1)
    write_texts(texts, 1000)
    os.environ["PYTHONPATH"] = str(ROOT / "python")
    caller = NPUC.with_name("npuc_caller")

    def python(call: str, *words: str | Path) -> Command:
        return [sys.executable, "-c", f"import npuc, sys; a = sys.argv[1:]; npuc.{call}", *words]

    def piped(*commands: Command) -> list[Command]:
        return [["sh", "-c", '"$@" <"$0" >/dev/null', texts, *each] for each in commands]

    plain = commands_for(chat, bundle, "onnx")
    rows: dict[str, list[Command]] = {
        "compile": [
            plain["compile"],
            python("compile(*a, target='onnx', force=True)", chat, bundle),
            [caller, "compile", chat, bundle, "--target=onnx", "--force"],
        ],
        "validate": [
            plain["validate"],
            python("validate(*a)", bundle, chat),
            [caller, "validate", bundle, chat],
        ],
        "run": [plain["run"], python("run(*a, greedy=True, max_tokens=32)", bundle, PROMPT)],
        "embed": piped(
            [NPUC, "embed", embedder],
            python("embed(*a, list(sys.stdin))", embedder),
            [caller, "embed", embedder],
        ),
        "rank": piped(
            [NPUC, "rank", reranker, PROMPT],
            python("rank(*a, list(sys.stdin))", reranker, PROMPT),
            [caller, "rank", reranker, PROMPT],
        ),
    }
    print_row("seconds", ["command line", "Python", "C++"])
    held = True
    for name, commands in rows.items():
        times = [seconds(command, setup.rounds) for command in commands]
        print_row(name, [f"{time:.2f}" for time in times])
        held &= max(times) <= 1.5 * times[0] + 0.1
    return verdict("no interface takes more than 1.5x the command line and 0.1 s", held)
