"""Download a checkpoint from huggingface.co into a folder.

./dev python examples/download.py HuggingFaceTB/SmolLM2-135M-Instruct build/smollm2
"""

import sys

from huggingface_hub import snapshot_download

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    wanted = ["*.json", "*.jinja", "*.safetensors"]
    snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=wanted)
