"""Real weights and vocabularies, on npuc's CPU and on each vendor's own software."""

import os
import random
import re
import shutil
import subprocess
import sys

import hub
import numpy as np
import pytest
import tiny_encoders as tiny
from helpers import NPUC, ROOT, TARGETS, npuc, validate

pytestmark = pytest.mark.download
FILES = ("*.json", "vocab.txt", "model.safetensors")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [*tiny.TEXTS, *tiny.LINES[10:40]]


@pytest.fixture(scope="module")
def minilm():
    folder = hub.snapshot(MINILM, FILES)
    return folder, tiny.expected_embeddings(folder, TEXTS)


def feeds_of(bundle, text, length, dtype):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(bundle / "tokenizer.json"))
    tokenizer.enable_padding(length=length)
    encoding = tokenizer.encode(text)
    return dict(
        input_ids=np.array([encoding.ids], dtype),
        attention_mask=np.array([encoding.attention_mask], dtype),
    )


@pytest.mark.parametrize("target", TARGETS)
def test_minilm_on_every_target(target, minilm, build):
    bundle = build(f"hf://{MINILM}", "--target", target).folder
    assert tiny.cosines(minilm[1], tiny.embed(bundle, TEXTS)).min() >= 0.999
    validate(bundle, minilm[0])


def test_minilm_on_qualcomms_simulator(minilm, build):
    """npuc forbids the provider to leave any node to the CPU."""
    bundle = build(minilm[0], "--target", "qnn", "--max-seq-len", "32").folder
    assert (
        tiny.cosines(minilm[1][:4], tiny.embed(bundle, TEXTS[:4], "--device", "simulator")).min()
        >= 0.999
    )


def test_minilm_in_the_printed_pipeline(minilm, fresh):
    import openvino_genai

    bundle = fresh("bundle")
    call = re.search(
        r"in Python: (.*)\)",
        npuc("compile", minilm[0], "-o", bundle, "--target", "openvino").stdout,
    )[1]
    pipeline = eval(
        call + ", NPU_USE_NPUW='YES', NPUW_DEVICES='CPU')",
        dict(openvino_genai=openvino_genai, FOLDER=str(bundle)),
    )
    assert tiny.cosines(minilm[1], [pipeline.embed_query(text) for text in TEXTS]).min() >= 0.999
    # Whatever else its caller leaves out.
    pipeline = openvino_genai.TextEmbeddingPipeline(
        bundle, "NPU", max_length=256, NPUW_DEVICES="CPU"
    )
    assert tiny.cosines(minilm[1], [pipeline.embed_query(text) for text in TEXTS]).min() >= 0.999
    assert (
        tiny.cosines(
            minilm[1], openvino_genai.TextEmbeddingPipeline(bundle, "CPU").embed_documents(TEXTS)
        ).min()
        >= 0.999
    )
    validate(bundle, minilm[0], "--device", "simulator")


def test_minilm_in_coremltools(minilm, build):
    from coreml_folding import Package

    bundle = build(minilm[0], "--target", "coreml", "--max-seq-len", "32").folder
    package = Package(bundle / "model.mlpackage")
    rows = [
        package.predict(feeds_of(bundle, text, 32, np.int32))["sentence_embedding"][0]
        for text in TEXTS[1:3]
    ]
    assert tiny.cosines(minilm[1][1:3], np.float64(rows)).min() >= 0.999


def test_minilm_for_amd_is_plain_onnx(minilm, build):
    import onnx
    import onnxruntime

    bundle = build(minilm[0], "--target", "ryzenai").folder
    onnx.checker.check_model(bundle / "model.onnx", full_check=True)
    assert [
        (each.domain, each.version) for each in onnx.load(bundle / "model.onnx").opset_import
    ] == [("", 17)]
    [row] = onnxruntime.InferenceSession(bundle / "model.onnx").run(
        None, feeds_of(bundle, TEXTS[2], 256, np.int64)
    )
    assert tiny.error(minilm[1][2:3], row) < 1e-4


def test_minilm_from_its_export_and_from_its_word_list(minilm, build, fresh):
    export = hub.snapshot("Xenova/all-MiniLM-L6-v2", ("*.json", "onnx/model.onnx"))
    bundle = build(export, "--pooling", "mean", "--max-seq-len", "256").folder
    assert tiny.cosines(minilm[1], tiny.embed(bundle, TEXTS)).min() > 0.99999
    validate(bundle, export)
    listed = shutil.copytree(
        minilm[0], fresh("listed"), ignore=shutil.ignore_patterns("tokenizer.json")
    )
    assert tiny.error(minilm[1], tiny.embed(build(listed).folder, TEXTS)) < 1e-4


def test_a_reranker_orders_100_passages_as_its_source(build):
    import openvino_genai

    source = hub.snapshot("cross-encoder/ms-marco-MiniLM-L6-v2", FILES)
    passages, query = tiny.LINES[:100], "How is bread baked?"
    expected = tiny.expected_scores(source, passages, query)
    for target in TARGETS:
        bundle = build(source, "--target", target).folder
        ordered = expected[np.argsort(-tiny.rank(bundle, passages, query))]
        # The scores span 10 or more.
        assert (ordered - np.minimum.accumulate(ordered)).max() < 0.15, target
        if target == "openvino":
            scores = dict(
                openvino_genai.TextRerankPipeline(
                    bundle,
                    "CPU",
                    top_n=8,
                    DYNAMIC_QUANTIZATION_GROUP_SIZE=0,
                    INFERENCE_PRECISION_HINT="f32",
                ).rerank(query, passages[:8])
            )
            np.testing.assert_allclose(
                [np.log(scores[i] / (1 - scores[i])) for i in range(8)], expected[:8], atol=0.15
            )


def seeded_texts():
    pieces = [*" ".join(tiny.LINES[:30]).split(), *"µςΣİǅßﬁ①Ⅷ世界ｶﾞ한글é€\u2019\u200b\u00ad\u00a0\u3000\t\n\x7f", "e\u0301", "👩‍👩‍👧", "ΟΔΟΣ οδός",
              "हिन्दी", "مرحبا", "[MASK]", "<mask>", "</s>", "##ing", "x" * 101, "я" * 60, "  "]  # fmt: skip
    rng = random.Random(0)
    return [
        "",
        " ",
        *(
            "".join(
                rng.choice(pieces[-40:] if rng.random() < 0.4 else pieces) + rng.choice(["", " "])
                for _ in range(12)
            )
            for _ in range(300)
        ),
    ]


@pytest.mark.parametrize(
    "name",
    [
        MINILM,
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/xlm-roberta-base",
        "FacebookAI/roberta-base",
    ],
)
def test_token_ids_are_the_librarys(name, fresh, build):
    """A text's embedding differs if any of its tokens does."""
    import openvino_genai
    import torch
    import transformers
    from tokenizers import Tokenizer

    file = hub.snapshot(name, ("tokenizer.json",)) / "tokenizer.json"
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    config = transformers.BertConfig(
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=16,
    )
    model, source = tiny.seeded(transformers.BertModel, config).eval(), fresh("model")
    model.save_pretrained(source)
    shutil.copy(file, source)
    texts = seeded_texts()
    ids = [tokenizer.encode(text).ids for text in texts]
    with torch.no_grad():
        expected = np.array(
            [model(torch.tensor([row])).last_hidden_state.mean(1)[0] for row in ids]
        )
    wrong = (
        np.abs(tiny.embed(build(source, "--pooling", "mean").folder, texts) - expected).max(1)
        > 1e-4
    )
    assert [text for text, is_wrong in zip(texts, wrong, strict=True) if is_wrong] == []

    bundle = build(source, "--pooling", "mean", "--target", "openvino").folder
    validate(bundle)
    theirs = openvino_genai.Tokenizer(bundle)
    for text, row in zip(texts, ids, strict=True):
        # SentencePiece, which OpenVINO runs, keeps this mark after a letter that it maps. `tokenizers` drops it.
        if "xlm" in name and "µﾞ" in text:
            continue
        # OpenVINO's Unigram sums in fp32, and so orders the pieces of a long run of one letter otherwise.
        order = sorted if "xlm" in name and "xxx" in text else list
        assert order(theirs.encode(text).input_ids.data[0].tolist()) == order(row), text


def test_the_guide_finds_a_note(tmp_path):
    hub.snapshot(MINILM, FILES)
    hub.snapshot("cross-encoder/ms-marco-MiniLM-L6-v2", FILES)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/other.md").write_text("\n\n".join(tiny.LINES[:40]))
    (tmp_path / "notes/travel.md").write_text(
        "Book a hotel.\n\nMy passport is valid until May 2031.\n"
    )
    commands, program = re.findall(
        r"```\w+\n(.*?)```", (ROOT / "docs/3-guides/6-search.md").read_text(), re.S
    )
    (tmp_path / "npuc").symlink_to(ROOT / "python/npuc")
    environment = os.environ | {"PATH": f"{NPUC.parent}:{os.environ['PATH']}"}
    for command in (["bash", "-ec", commands], [sys.executable, "-c", program]):
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=environment,
            input="",
            capture_output=True,
            text=True,
            check=True,
        )
    assert result.stdout.splitlines()[0].endswith("travel.md: My passport is valid until May 2031.")
