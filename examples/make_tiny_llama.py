"""Make examples/tiny-llama: a seeded, untrained Llama, exported by onnxruntime-genai's builder.

./dev python examples/make_tiny_llama.py
"""

import subprocess
import tempfile
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

SPECIAL_TOKENS = ["<pad>", "<s>", "</s>"]
VOCABULARY = 320


def save_model(folder: Path) -> None:
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=128,
        intermediate_size=384,
        num_hidden_layers=4,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=256,
        initializer_range=0.06,
        pad_token_id=0,
    )
    model = LlamaForCausalLM(config)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            # Gains of one would hide a norm that got the wrong one.
            if name.endswith("norm.weight"):
                weight.uniform_(0.5, 1.5)
    model.save_pretrained(folder)


def save_byte_tokenizer(folder: Path) -> None:
    tokens = SPECIAL_TOKENS + sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens += [f"<unused{index}>" for index in range(VOCABULARY - len(tokens))]
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    pad, bos, eos = SPECIAL_TOKENS
    PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token=pad, bos_token=bos, eos_token=eos
    ).save_pretrained(folder)


def main() -> None:
    output = Path(__file__).parent / "tiny-llama"
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = Path(scratch) / "checkpoint"
        save_model(checkpoint)
        save_byte_tokenizer(checkpoint)
        builder = [str(Path(__file__).parents[1] / "dev"), "builder"]
        folders = ["-i", str(checkpoint), "-o", str(output), "-c", f"{scratch}/cache"]
        options = ["-p", "int4", "-e", "dml", "--extra_options", "hf_token=false"]
        subprocess.run(builder + folders + options, check=True)


if __name__ == "__main__":
    main()
