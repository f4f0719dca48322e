"""Answer a prompt on a Snapdragon's NPU, or on Qualcomm's simulator under x86 Linux.

npuc compile SmolLM2-135M-Instruct -o smol --target qnn
python examples/qnn_chat.py smol "What is the capital of France?"

The code is in device_check.py. If you copy this script, put that one beside it.
"""

import sys
from pathlib import Path

# Where an installation and the repository have it.
ABOVE = Path(__file__).resolve().parent.parent
sys.path += [str(ABOVE), str(ABOVE / "python/npuc")]

import device_check  # noqa: E402

if __name__ == "__main__":
    device_check.chat(__doc__)
