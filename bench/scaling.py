"""Time and memory for graphs of 10,000 and 100,000 nodes."""

import onnx

from bench.measure import Setup, compiling, race, verdict
from scripts.plain_decoder import PlainDecoder
from scripts.seeded_decoder import Decoder

# With the nodes in each of their layers.
FORMS = {"builder form": (Decoder, 15), "decomposed": (PlainDecoder, 124)}


def run(setup: Setup) -> bool:
    held = True
    for name, (form, per_layer) in FORMS.items():
        contenders = []
        for nodes in (10_000, 100_000):
            decoder = form(nodes // per_layer, hidden=64, intermediate=64, heads=2, kv_heads=1)
            source = decoder.write(setup.scratch / f"{name} {nodes}")
            count = len(onnx.load(source / "model.onnx", load_external_data=False).graph.node)
            contenders.append(compiling(f"{name}, {count} nodes", source, setup.scratch / "bundle"))
        small, large = contenders
        race(contenders, setup.rounds)

        time, memory = large.median / small.median, large.peak_mib / small.peak_mib
        text = f"{name}: {time:.1f}x the time and {memory:.1f}x the memory (at most 13)"
        held &= verdict(text, max(time, memory) <= 13)
    return held
