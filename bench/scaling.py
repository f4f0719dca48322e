"""Time and memory for graphs of 10,000 and 100,000 nodes."""

import onnx

from bench.measure import Contender, Setup, compiling, race, verdict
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
        if setup.baseline:
            command = [setup.baseline, *large.command[1:]]
            contenders.append(Contender("the baseline", command, large.source, large.output))
        race(contenders, setup.rounds)

        time, memory = large.median / small.median, large.peak_mib / small.peak_mib
        text = f"{name}: {time:.1f}x the time and {memory:.1f}x the memory (at most 11)"
        held &= verdict(text, max(time, memory) <= 11)
        for old in contenders[2:]:
            time, memory = large.median / old.median, large.peak_mib / old.peak_mib
            held &= verdict(f"{time:.2f}x the baseline's time (at most a third)", time <= 1 / 3)
            held &= verdict(f"{memory:.2f}x its memory (at most half)", memory <= 1 / 2)
    return held
