"""Exports a checkpoint, or a seeded model of a family, with Optimum.

Optimum needs an older transformers than the builder does, so this runs in a process of its own.

    export_with_optimum.py FOLDER CHECKPOINT
    export_with_optimum.py FOLDER FAMILY CONFIG_JSON
"""

import json
import sys
import tempfile

import torch
import transformers
from optimum.exporters.onnx import main_export


def export(model, folder):
    main_export(model, folder, task="text-generation-with-past", do_validation=False)


def export_seeded(folder, family, config):
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(**json.loads(config))
    model = transformers.AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.2 * torch.randn_like(parameter)
    with tempfile.TemporaryDirectory() as checkpoint:
        model.save_pretrained(checkpoint)
        export(checkpoint, folder)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        export(sys.argv[2], sys.argv[1])
    else:
        export_seeded(*sys.argv[1:])
