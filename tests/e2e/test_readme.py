import re
import subprocess

import hub
import pytest
from helpers import ROOT

pytestmark = pytest.mark.download

DOWNLOAD = f"./dev python examples/download.py {hub.SMOLLM2} "


def test_every_command_works(best_chat_model, smollm2_download, tmp_path):
    smollm2, _ = smollm2_download
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    commands = [line.split(" #")[0].strip() for block in blocks for line in block.splitlines()]
    assert any(each.startswith(DOWNLOAD) for each in commands)
    of_ci = (ROOT / ".ci/run").read_text().splitlines()
    output = ""
    # The files go to a folder of the test's own, but for the program itself.
    for command in [each for each in commands if each not in of_ci]:
        moved = re.sub(r"build/(?!bin/)", f"{tmp_path}/", command)
        if not smollm2:
            moved = moved.replace(DOWNLOAD, f"cp -r {best_chat_model} ")
        result = subprocess.run(moved, shell=True, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        if result.returncode and moved.startswith(DOWNLOAD):
            # This skips the test if the hub has failed since SmolLM2 was first downloaded.
            hub.snapshot(hub.SMOLLM2)
        result.check_returncode()
        output += result.stdout
    assert "Paris" in output
