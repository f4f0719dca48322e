"""Tiny seeded embedding models and rerankers, and sentence-transformers as their judge."""

import collections
import json
import math
import sys

import numpy as np
from helpers import ROOT, npuc

LINES = [
    line for line in (ROOT / "calibrate/text/own_text.txt").read_text().splitlines() if line.strip()
]
TEXTS = [
    "",
    "Paris",
    " Über 12 naïve Wörter,\t世界 — don't!  ",
    "[SEP] <s> $1 \\0",
    *LINES[:6],
    " ".join(LINES[:9]),
]
QUERY = "Where is the river?"
SIZES = dict(
    hidden_size=64,
    intermediate_size=128,
    num_hidden_layers=3,
    num_attention_heads=4,
    max_position_embeddings=66,
)
DECODER = SIZES | dict(num_key_value_heads=2, head_dim=32)
RANK_TEMPLATE = (
    "{% for m in messages %}{% if m['role'] == 'system' %}Task: {{ m['content'] }}\n{% elif m['role'] == 'query' %}"
    "<Query>: {{ m['content'] }}\n{% elif m['role'] == 'document' %}<Document>: {{ m['content'] }}{% endif %}{% endfor %}</s>Answer:"
)
# The kind of vocabulary, and the settings.
FAMILIES = {
    "bert": ("wordpiece", SIZES),
    "xlm-roberta": ("unigram", SIZES | dict(type_vocab_size=1)),
    "mpnet": ("wordpiece", SIZES),
    "distilbert": (
        "wordpiece",
        dict(dim=64, hidden_dim=128, n_layers=3, n_heads=4, max_position_embeddings=66),
    ),
    "modernbert": ("bytes", SIZES | dict(local_attention=8, cls_token_id=0, sep_token_id=2)),
    "nomic_bert": ("wordpiece", SIZES | dict(head_dim=16)),
    "gemma3_text": (
        "bytes",
        DECODER
        | dict(
            use_bidirectional_attention=True,
            sliding_window=16,
            query_pre_attn_scalar=32,
            layer_types=["sliding_attention", "full_attention", "sliding_attention"],
        ),
    ),
    "qwen3": ("bytes", DECODER),
}


def library():
    if (folder := str(ROOT / ".dev/sentence")) not in sys.path:
        sys.path.append(folder)
    import sentence_transformers

    return sentence_transformers


def common_pieces(words, size, mark=""):
    """Each letter and the commonest substrings, with their counts. `mark` leads those inside a word.

    The library's trainers of WordPiece and Unigram give another vocabulary in each run.
    """
    counts = collections.Counter(
        mark * (start > 0) + word[start:end]
        for word in words
        for start in range(len(word))
        for end in range(start + 1, min(start + 6, len(word)) + 1)
    )
    pieces = sorted(counts, key=lambda piece: (len(piece.removeprefix(mark)) > 1, -counts[piece]))
    return {piece: counts[piece] for piece in pieces[:size]}


def trained_tokenizer(kind):
    import tokenizers
    import transformers
    from tokenizers import processors

    special = ["<s>", "<pad>", "</s>", "<unk>"]
    text = " ".join(LINES)
    if kind == "wordpiece":
        words = tokenizers.pre_tokenizers.BertPreTokenizer().pre_tokenize_str(
            tokenizers.normalizers.BertNormalizer().normalize_str(text)
        )
        pieces = [*special, *common_pieces([word for word, _ in words], 596, "##")]
        vocabulary = {piece: number for number, piece in enumerate(pieces)}
        tokenizer = tokenizers.BertWordPieceTokenizer(vocabulary, "<unk>", "</s>", "<s>", "<pad>")
    elif kind == "unigram":
        counts = common_pieces(["▁" + word for word in text.split()], 596)
        scores = [(piece, math.log(count / len(text))) for piece, count in counts.items()]
        tokenizer = tokenizers.SentencePieceUnigramTokenizer()
        tokenizer.model = tokenizers.models.Unigram([(each, 0) for each in special] + scores, 3)
        tokenizer.add_special_tokens(special)
        tokenizer.normalizer = tokenizers.normalizers.NFKC()
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    else:
        tokenizer = tokenizers.ByteLevelBPETokenizer()
        tokenizer.train_from_iterator(
            [*LINES, *["yes", "no"] * 99], 600, special_tokens=special, show_progress=False
        )
        tokenizer.post_processor = processors.TemplateProcessing(
            "<s> $A </s>", "<s> $A </s> $B </s>", [("<s>", 0), ("</s>", 2)]
        )
    names = ["input_ids", "attention_mask"] + ["token_type_ids"] * (kind == "wordpiece")
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer._tokenizer,
        bos_token="<s>",
        pad_token="<pad>",
        eos_token="</s>",
        unk_token="<unk>",
        model_max_length=48,
        model_input_names=names,
    )


def seeded(make, *arguments, **options):
    """Every weight matters, and attention is far from even."""
    import torch

    torch.manual_seed(0)
    module = make(*arguments, **options)
    with torch.no_grad():
        for weight in module.parameters():
            weight += torch.randn_like(weight) * (0.12 if weight.dim() > 1 else 0.2)
    return module


def checkpoint(folder, family, task="AutoModel", **settings):
    import transformers

    kind, sizes = FAMILIES[family]
    tokenizer = trained_tokenizer(kind)
    if family != "bert":
        tokenizer.model_input_names = tokenizer.init_kwargs["model_input_names"] = [
            "input_ids",
            "attention_mask",
        ]
    if task == "AutoModelForCausalLM":
        tokenizer.chat_template = RANK_TEMPLATE
    ids = dict(vocab_size=len(tokenizer), bos_token_id=0, pad_token_id=1, eos_token_id=2)
    config = transformers.AutoConfig.for_model(family, **sizes | ids | settings)
    seeded(getattr(transformers, task).from_config, config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def embedder(
    folder, family, pooling="mean", dense=(), normalize=True, include_prompt=True, **options
):
    """`dense` has the width and the activation's name of each such step."""
    import torch

    library()
    from sentence_transformers.sentence_transformer import modules

    steps = [
        modules.Transformer(str(checkpoint(folder.with_suffix(".base"), family))),
        modules.Pooling(64, pooling, include_prompt),
    ]
    width = steps[1].get_embedding_dimension()
    for size, activation in dense:
        steps.append(
            seeded(modules.Dense, width, size, activation_function=getattr(torch.nn, activation)())
        )
        width = size
    steps += [modules.Normalize()] * normalize
    library().SentenceTransformer(modules=steps, **options).save(
        str(folder), create_model_card=False
    )
    return folder


def expected_embeddings(folder, texts=TEXTS, **options):
    return library().SentenceTransformer(str(folder)).encode(texts, **options)


def expected_scores(folder, texts=TEXTS, query=QUERY, **options):
    import torch

    model = library().CrossEncoder(str(folder), activation_fn=torch.nn.Identity())
    return model.predict([(query, text) for text in texts], **options)


def results_of(command, texts, *arguments):
    lines = "".join(json.dumps(text) + "\n" for text in texts)
    return json.loads(npuc(command, *arguments, "--json", input=lines).stdout)


def embed(bundle, texts=TEXTS, *flags):
    return np.array(results_of("embed", texts, bundle, *flags)["embeddings"])


def rank(bundle, texts=TEXTS, query=QUERY, *flags):
    return np.array(results_of("rank", texts, bundle, query, *flags)["scores"])


def cosines(a, b):
    return (np.float64(a) * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def error(expected, actual):
    """Of the worst text."""
    expected, actual = (np.reshape(each, (len(each), -1)) for each in (expected, actual))
    return (
        np.linalg.norm(expected - actual, axis=1) / np.linalg.norm(expected, axis=1).clip(1)
    ).max()
