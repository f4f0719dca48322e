"""What a user would run in place of `npuc run`, `eval` and `validate`, on a bundle for the CPU.

python -m bench.command_peers run BUNDLE PROMPT | compare BUNDLE CHECKPOINT TEXT TOKENS
"""

import json
import sys
from pathlib import Path

WINDOW = 512


def run(bundle: str, prompt: str) -> None:
    """32 tokens from stock onnxruntime-genai."""
    import onnxruntime_genai as genai

    model = genai.Model(bundle)
    tokenizer, parameters = genai.Tokenizer(model), genai.GeneratorParams(model)
    chat = json.dumps([{"role": "user", "content": prompt}])
    ids = tokenizer.encode(tokenizer.apply_chat_template(chat, add_generation_prompt=True))
    parameters.set_search_options(max_length=len(ids) + 32, do_sample=False)
    generator = genai.Generator(model, parameters)
    generator.append_tokens(ids)
    while not generator.is_done():
        generator.generate_next_token()


def compare(bundle: str, checkpoint: str, text: str, tokens: str) -> None:
    """The KL divergence of ONNX Runtime's logits from transformers'."""
    import torch
    import transformers

    from scripts.decoding import Decoding

    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    ids = tokenizer.encode(Path(text).read_text(), verbose=False)[: int(tokens)]
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    decoding, total = Decoding(Path(bundle)), 0.0
    with torch.no_grad():
        for window in torch.tensor([ids]).split(WINDOW, dim=1):
            decoding.reset()
            want = model(window).logits.log_softmax(-1)
            got = torch.from_numpy(decoding.step(window.numpy())).float().log_softmax(-1)
            total += float((want.exp() * (want - got)).sum())
    print(total / len(ids))


if __name__ == "__main__":
    run(*sys.argv[2:]) if sys.argv[1] == "run" else compare(*sys.argv[2:])
