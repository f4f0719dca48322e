"""all-MiniLM-L6-v2: the compile against Optimum's export, and `embed` against its own library."""

import json
import random
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

from bench.measure import NPUC, ROOT, Contender, Setup, compiling, race, verdict

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EXPORT = """
import sys
from onnxruntime.quantization import quantize_dynamic
from optimum.exporters.onnx import main_export
source, output = sys.argv[1:]
main_export(source, output, "feature-extraction", library_name="transformers", do_validation=False)
quantize_dynamic(f"{output}/model.onnx", f"{output}/model_int8.onnx")
"""
ENCODE = """
import json, sys, time
from sentence_transformers import SentenceTransformer
source, texts, times = sys.argv[1:]
model = SentenceTransformer(source, device="cpu")
start = time.perf_counter()
model.encode([json.loads(line) for line in open(texts)])
print(time.perf_counter() - start, file=open(times, "a"))
"""


def python_with(packages: str, *arguments: str | Path) -> list[str | Path]:
    return ["env", f"PYTHONPATH={ROOT / '.dev' / packages}", sys.executable, "-c", *arguments]


def write_texts(path: Path, count: int) -> None:
    """From a few words to a long paragraph, most of them short."""
    words = (ROOT / "calibrate/text/own_text.txt").read_text().split()
    rng = random.Random(0)
    with path.open("w") as file:
        for _ in range(count):
            start = rng.randrange(len(words) - 200)
            print(
                json.dumps(" ".join(words[start : start + int(3 * 60 ** rng.random())])), file=file
            )


def run(setup: Setup) -> bool:
    source = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    bundle, export, texts, times = (
        setup.scratch / name for name in ("bundle", "export", "texts", "times")
    )
    builds = [
        compiling(f"npuc --target {target}", source, bundle, "--target", target)
        for target in ("onnx", "qnn", "openvino", "coreml", "ryzenai")
    ]
    optimum = Contender(
        "Optimum's export, 8 bits", python_with("optimum", EXPORT, source, export), source, export
    )
    race([*builds, optimum], setup.rounds)
    ratio = optimum.median / max(build.median for build in builds)
    held = verdict(
        f"the slowest compile is {ratio:.0f}x as fast as Optimum (at least 10)", ratio >= 10
    )

    builds[0].run()
    write_texts(texts, 1000)
    ours = Contender(
        "npuc embed", ["sh", "-c", '"$0" embed "$1" <"$2" >/dev/null', NPUC, bundle, texts]
    )
    theirs = Contender(
        "sentence-transformers", python_with("sentence", ENCODE, source, texts, times)
    )
    race([ours, theirs], setup.rounds)
    encoding = sorted(map(float, times.read_text().split()))[setup.rounds // 2]
    print(f"npuc's whole run is {encoding / ours.median:.2f}x as fast as encode() alone")
    ratio = theirs.median / ours.median
    return held & verdict(f"embed is {ratio:.1f}x as fast (at least 2)", ratio >= 2)
