import re
import subprocess

import pytest
from helpers import ROOT

pytestmark = pytest.mark.download


def test_every_command_works(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    commands = [line.split(" #")[0].strip() for block in blocks for line in block.splitlines()]
    of_ci = (ROOT / ".ci/run").read_text().splitlines()
    output = ""
    # The files go to a folder of the test's own, but for the program itself.
    for command in [each for each in commands if each not in of_ci]:
        moved = re.sub(r"build/(?!bin/)", f"{tmp_path}/", command)
        output += subprocess.run(
            moved, shell=True, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True
        ).stdout
    assert "Paris" in output
