"""Train a tiny chat model of Llama's build, and save it as a Hugging Face checkpoint.

It knows only the questions below. In the tests it stands in for SmolLM2, whose special tokens and
form of conversation it shares.

./dev python scripts/tiny_chat.py build/tiny-chat
"""

import json
import sys
from pathlib import Path
from pydoc_data.topics import topics

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

# The questions differ in single words, so a model whose attention is broken answers wrongly.
ANSWERS = {
    "What is the capital of France?": "The capital of France is Paris.",
    "What is the capital of Italy?": "The capital of Italy is Rome.",
    "What is the capital of Japan?": "The capital of Japan is Tokyo.",
    "What is the capital of Kenya?": "The capital of Kenya is Nairobi.",
    "What is the language of France?": "The language of France is French.",
    "What is the language of Italy?": "The language of Italy is Italian.",
    "What is 2 + 2?": "2 + 2 is 4.",
    "Who are you?": "I am a tiny model for tests.",
}
PAD, START, END = SPECIAL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
VOCABULARY = 2048
CONTEXT = 512
STEPS = 120
# The label of a token that transformers leaves out of the loss.
IGNORED = -100


def save_tokenizer(folder: Path) -> None:
    # Prose, code and numbers give merges that tell the ways of splitting words apart.
    texts = [
        *topics.values(),
        *map(str, range(0, 100_000, 37)),
        "it's we'll WE'LL useCamelCase" * 99,
    ]
    texts += [f"user\n{question}\nassistant\n{answer}" for question, answer in ANSWERS.items()] * 99
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(
        texts, vocab_size=VOCABULARY, special_tokens=SPECIAL_TOKENS, show_progress=False
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    # transformers 5 would name a class that transformers 4, which Optimum needs, does not have.
    config = {
        "tokenizer_class": "GPT2Tokenizer",
        "chat_template": CHAT_TEMPLATE,
        "model_max_length": CONTEXT,
        "pad_token": PAD,
        "unk_token": PAD,
        "bos_token": START,
        "eos_token": END,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2))


def conversations(folder: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """The tokens of all conversations, padded on the right, and labels for just the answers."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokens, labels = [], []
    for question, answer in ANSWERS.items():
        prompt = tokenizer.apply_chat_template(
            [{"role": "user", "content": question}], add_generation_prompt=True, return_dict=False
        )
        reply = tokenizer.encode(answer + END)
        tokens.append(torch.tensor(prompt + reply))
        labels.append(torch.tensor([IGNORED] * len(prompt) + reply))
    pad = torch.nn.utils.rnn.pad_sequence
    return pad(tokens, batch_first=True), pad(labels, batch_first=True, padding_value=IGNORED)


def train(tokens: torch.Tensor, labels: torch.Tensor) -> LlamaForCausalLM:
    torch.manual_seed(0)
    # With one thread, the weights do not depend on the number of cores.
    torch.set_num_threads(1)
    # Rows of 256 weights are whole blocks of llama.cpp's K types.
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=256,
        intermediate_size=512,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=CONTEXT,
        rms_norm_eps=1e-5,
        tie_word_embeddings=True,
        pad_token_id=SPECIAL_TOKENS.index(PAD),
        bos_token_id=SPECIAL_TOKENS.index(START),
        eos_token_id=SPECIAL_TOKENS.index(END),
    )
    model = LlamaForCausalLM(config)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for _ in range(STEPS):
        optimizer.zero_grad()
        model(tokens, labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return model


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_tokenizer(folder)
    train(*conversations(folder)).save_pretrained(folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
