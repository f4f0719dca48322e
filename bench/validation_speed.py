"""`validate --against` on the 8B export."""

import subprocess

from bench.inputs import LLAMA_8B, int4_export
from bench.measure import NPUC, Contender, Setup, race, verdict


def run(setup: Setup) -> bool:
    export, bundle = int4_export(LLAMA_8B, setup.scratch / "export"), setup.scratch / "bundle"
    subprocess.run([NPUC, "compile", export, "-o", bundle], check=True, stdout=subprocess.DEVNULL)
    validation = Contender(
        "npuc validate --against", [NPUC, "validate", bundle, "--against", export]
    )
    race([validation], rounds=1)
    return verdict(f"every check held, after {validation.median:.0f} s", True)
