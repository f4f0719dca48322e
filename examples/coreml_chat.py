"""Answer a prompt from a Core ML bundle.

It needs macOS 15, coremltools and transformers.

npuc compile hf://HuggingFaceTB/SmolLM2-135M-Instruct -o smol --target apple
python coreml_chat.py smol "What is the capital of France?"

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
