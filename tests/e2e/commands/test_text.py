"""A user's text becomes the tokens that transformers gives."""

import io
import json
import os
import shutil
import subprocess
from pydoc_data.topics import topics

import pytest
from helpers import ROOT, TINY_LLAMA, checksum
from tiny_files import write_checkpoint, write_tiny_gguf

PYDOC = "\n".join(topics[name] for name in sorted(topics))
AWKWARD = (
    "  it's WE'LL don\u2019t\t\t12  345 \u00bd \u0661\u0662\n\n\n  na\u00efve e\u0301 \u0130 日本語 한국어 ภาษาไทย "
    "\U0001f469\u200d\U0001f467 a\u00a0b\u2003c\u2028d\x85e\x0c\x04 <|im_end|>\n<|endoftext|> ~  "
)
MESSAGES = [{"role": "user", "content": "Qui \u00eates-vous?\n"}, {"role": "assistant", "content": 'I am "me".'}]  # fmt: skip
TEMPLATE = "{{ bos_token }}{% for m in messages %}{{ m.role }}={{ m.content }};{% endfor %}"


@pytest.fixture
def read(tmp_path):
    """Gives the tokens of a file, or the error."""

    def read(model, content, name="text.txt", **environment):
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(content)
        command = [ROOT / "build/bin/npuc_tokens", model, tmp_path / name]
        result = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | environment
        )
        if result.returncode == 2:
            return result.stderr
        assert (result.returncode, result.stderr) == (0, "")
        text = json.loads(result.stdout)
        assert text["checksum"] == checksum(content)
        return text["tokens"]

    return read


@pytest.fixture
def bytewise(tmp_path):
    """A model whose token for a byte is that byte plus 3."""
    metadata = {"tokenizer.chat_template": TEMPLATE, "tokenizer.ggml.add_space_prefix": False, "tokenizer.ggml.bos_token_id": 1}  # fmt: skip
    return write_tiny_gguf(tmp_path / "model.gguf", metadata)


def tokens_of(text):
    return [byte + 3 for byte in text.encode()]


def lines(*documents):
    return "".join(json.dumps(each) + "\n" for each in documents)


def test_a_file_from_windows_reads_like_a_clean_one(read, bytewise):
    assert read(bytewise, "\ufeffone\r\n\r\ntw\u00f6\rthree") == tokens_of("one\n\ntw\u00f6\nthree")
    assert read(bytewise, '\ufeff"a"\r\n\r\n \r\n{"text": "b"}', "A.JSONL") == tokens_of("ab")


def test_each_form_of_document(read, bytewise):
    chat = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]
    documents = lines("a\n", {"id": 7, "text": "b"}, "", {"messages": chat}, chat[:1])
    expected = [*tokens_of("a\nb"), 1, *tokens_of("user=Q;assistant=A;"), 1, *tokens_of("user=Q;")]
    assert read(bytewise, documents, "text.jsonl") == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "a.txt: there is no text in it"),
        ("a.txt", "one\nd\u00e9j\u00e0".encode("cp1252"), "line 2 is not UTF-8 text"),
        ("a.txt", "one".encode("utf-16"), "line 1 is not UTF-8 text"),
        ("a.txt", "one".encode("utf-16-le"), "line 1 has a NUL character; save the file as UTF-8"),
        ("a.jsonl", '"a"\n\n{"text": }', "not valid JSON: line 3, column 10"),
        ("a.json", '[\n  "a"\n]', "give one value on each line"),
        ("a.jsonl", '"a"\n{"content": "b"}', "line 2: a line must be a string"),
        ("a.jsonl", '[{"from": "human", "value": "b"}]', "line 1: the messages must be a list of"),
        ("a.jsonl", r'"a\u0000b"', "line 1: the text has a NUL character"),
    ],
)
def test_a_bad_file(read, bytewise, name, content, message):
    assert message in read(bytewise, content, name)


def test_the_size_limit(read, bytewise):
    assert f"the limit is {32 << 20}" in read(bytewise, bytes((32 << 20) + 1))


def test_a_model_that_cannot_read_the_text(read, tmp_path):
    assert "the model has no tokenizer" in read(write_checkpoint(tmp_path / "bare"), "a")
    no_template = write_tiny_gguf(tmp_path / "model.gguf")
    assert "no chat template" in read(no_template, lines(MESSAGES), "a.jsonl")
    assert "needs onnxruntime-genai" in read(no_template, "a", NPUC_ONNXRUNTIME_GENAI="absent.so")
    broken = write_tiny_gguf(tmp_path / "broken.gguf", {"tokenizer.chat_template": "{% if %}"})
    assert "line 1: the chat template fails" in read(broken, lines(MESSAGES), "a.jsonl")

    other = write_checkpoint(tmp_path / "other")
    model = {"type": "BPE", "vocab": {"a": 0, "b": 900}, "merges": []}
    (other / "tokenizer.json").write_text(json.dumps({"model": model}))
    assert "the token 900, but the model has only 320" in read(other, "ab")
    (other / "tokenizer.json").write_text("{}")
    assert "cannot load the model's tokenizer.json" in read(other, "ab")


@pytest.mark.download
def test_the_ids_are_those_of_transformers(read, chat_model):
    from transformers import PreTrainedTokenizerFast

    # SmolLM2's own class would skip the Digits of its tokenizer.json, with which it was trained.
    judge = PreTrainedTokenizerFast.from_pretrained(chat_model)
    text = AWKWARD + PYDOC + AWKWARD
    assert read(chat_model, text) == judge.encode(text, add_special_tokens=False, verbose=False)
    chat = judge.apply_chat_template(MESSAGES, return_dict=False)
    assert read(chat_model, lines(MESSAGES), "chat.jsonl") == chat


@pytest.mark.download
@pytest.mark.parametrize("is_nested", [False, True])
def test_accents_are_composed_if_the_tokenizer_says_so(read, tmp_path, is_nested):
    from tokenizers import Tokenizer, normalizers

    source, text = (
        shutil.copytree(TINY_LLAMA, tmp_path / "in"),
        "cafe\u0301 \u1112\u1161\u11ab \u212b \u0958 \ufb01",
    )
    judge = Tokenizer.from_file(str(source / "tokenizer.json"))
    as_typed = judge.encode(text, add_special_tokens=False).ids
    assert read(source, text) == as_typed
    judge.normalizer = normalizers.Sequence([normalizers.NFC()]) if is_nested else normalizers.NFC()
    judge.save(str(source / "tokenizer.json"))
    assert read(source, text) == judge.encode(text, add_special_tokens=False).ids != as_typed


@pytest.mark.download
def test_the_ids_are_those_of_sentencepiece(read, tmp_path):
    import sentencepiece

    source, model = write_checkpoint(tmp_path / "in"), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(topics["class"].splitlines()), model_writer=model, vocab_size=320,
        model_type="bpe", byte_fallback=True, normalization_rule_name="identity",
        character_coverage=0.98, remove_extra_whitespaces=False, minloglevel=2,
    )  # fmt: skip
    (source / "tokenizer.model").write_bytes(model.getvalue())
    (source / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    judge = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    assert read(source, PYDOC + AWKWARD) == judge.encode(PYDOC + AWKWARD)
