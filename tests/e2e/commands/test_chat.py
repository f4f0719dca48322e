"""What a bundle needs in order to talk, as onnxruntime-genai and transformers read it."""

import io
import json
import shutil
from pydoc_data.topics import topics

import onnx
import pytest
from helpers import TARGETS, TINY_LLAMA, UNQUANTIZED, npuc, reseal, validate
from tiny_files import BYTE_TOKENS, with_tokenizer, write_checkpoint, write_tiny_gguf

TEXT = "Héllo wörld, it's 12345 o'clock!  The class<|user|> of\n\tfor x in range(10): 日本語"


def read(path):
    return json.loads(path.read_text())


def put(folder, **files):
    for stem, content in files.items():
        (folder / f"{stem}.json").write_text(json.dumps(content))
    return folder


def with_tokens(folder, *added):
    """A tokenizer whose added tokens have the ids from 300 on."""
    tokens = [{"id": 300 + n, "content": text, "special": True} for n, text in enumerate(added)]
    return put(folder, tokenizer={"added_tokens": tokens, "model": {"vocab": {"plain": 9}}})


def genai_config(bundle):
    return read(bundle.folder / "genai_config.json")


def test_ends_come_from_every_place(build, tmp_path):
    source = write_checkpoint(tmp_path / "in", {"eos_token_id": [5, 999]})
    with_tokens(source, "<|im_end|>", "<|eot_id|>", "<|end|>")
    config = {"eos_token": {"content": "plain"}, "chat_template": "{{ x }}<|eot_id|>"}
    put(source, generation_config={"eos_token_id": [6, 7]}, tokenizer_config=config)
    bundle = build(source, *UNQUANTIZED)
    assert genai_config(bundle)["model"]["eos_token_id"] == [6, 7, 5, 9, 301]
    assert any("999 is beyond the vocabulary" in each for each in bundle.report["warnings"])
    validate(bundle, source)


def test_an_end_may_have_a_point_and_one_in_quotes_is_warned_of(build, tmp_path):
    source = put(write_checkpoint(tmp_path / "in"), generation_config={"eos_token_id": [6.0, "7"]})
    bundle = build(source, *UNQUANTIZED)
    assert genai_config(bundle)["model"]["eos_token_id"] == 6
    assert any("no token's number" in each for each in bundle.report["warnings"])


def test_a_stale_end_that_is_an_ordinary_token_is_left_out(build, tmp_path):
    source = with_tokens(write_checkpoint(tmp_path / "in", {"eos_token_id": 2}), "<|im_end|>")
    put(source, generation_config={"eos_token_id": 300})
    assert genai_config(build(source, *UNQUANTIZED))["model"]["eos_token_id"] == 300


@pytest.mark.parametrize(
    ("stated", "settings", "expected"),
    [
        (0, {}, 0),
        (..., {}, -1),
        (2, {}, -1),
        (70, {}, -1),
        (0, {"unk_token": "<pad>"}, -1),
        (0, {"chat_template": "{{ messages[0].content }}<pad>"}, -1),
    ],
    ids=["only padding", "none", "the end", "an ordinary token", "unknown", "in the template"],
)
def test_the_runtimes_pad_id_is_no_token_of_a_prompt(build, tmp_path, stated, settings, expected):
    source = write_checkpoint(tmp_path / "in", {"eos_token_id": 2, "pad_token_id": stated})
    put(with_tokenizer(source), tokenizer_config={"eos_token": "</s>"} | settings)
    bundle = build(source, *UNQUANTIZED)
    assert genai_config(bundle)["model"]["pad_token_id"] == expected
    validate(bundle, source)


def test_sampling(build, tmp_path):
    settings = {"do_sample": True, "temperature": 0.6, "top_k": 0, "min_p": 0.1, "typical_p": 1.0}
    bundle = build(put(write_checkpoint(tmp_path / "in"), generation_config=settings), *UNQUANTIZED)
    search = genai_config(bundle)["search"]
    assert (search["do_sample"], search["temperature"], search["top_k"]) == (True, 0.6, 320)
    assert any(each.endswith("generation_config.json: min_p") for each in bundle.report["warnings"])


@pytest.mark.parametrize("target", TARGETS)
def test_a_gguf_files_ends_and_sampling_reach_every_target(tmp_path, target):
    tokens = [*BYTE_TOKENS["tokenizer.ggml.tokens"][:-1], "<end_of_turn>"]
    keys = {"tokenizer.ggml.tokens": tokens, "tokenizer.ggml.eos_token_ids": [2, 300]}
    source = write_tiny_gguf(tmp_path / "in.gguf", keys | {"general.sampling.temp": 0.5})
    npuc("compile", source, "-o", tmp_path / "out", "--target", target)
    config = read(next((tmp_path / "out").glob("gen*_config.json")))
    assert config.get("model", config)["eos_token_id"] == [2, 300, 319]
    assert config.get("search", config)["temperature"] == 0.5
    npuc("validate", tmp_path / "out", "--against", source)


@pytest.mark.parametrize(("switch", "kind"), [(4096, "phi3"), (64, "decoder")])
def test_longrope_needs_its_model_type(build, tmp_path, switch, kind):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 16, "long_factor": [4.0] * 16}
    lengths = {"original_max_position_embeddings": switch, "max_position_embeddings": 8192}
    bundle = build(
        write_checkpoint(tmp_path / "in", lengths | {"rope_scaling": rope}), *UNQUANTIZED
    )
    assert genai_config(bundle)["model"]["type"] == kind
    assert any("LongRoPE" in each for each in bundle.report["warnings"]) == (kind == "decoder")


def test_the_other_models_of_a_folder_are_carried_over(build, export):
    source = export()
    (source / "eyes").mkdir()
    model = onnx.load(source / "model.onnx")
    onnx.save(model, source / "eyes/vision.onnx", save_as_external_data=True, location="v.bin")
    config = read(source / "genai_config.json")
    config["model"]["vision"] = {"filename": "eyes/vision.onnx", "config_filename": "images.json"}
    bundle = build(put(source, genai_config=config, images={"size": 1}))
    for name in ("eyes/vision.onnx", "eyes/v.bin", "images.json"):
        assert (bundle.folder / name).read_bytes() == (source / name).read_bytes()
    (source / "eyes/v.bin").write_bytes((source / "eyes/v.bin").read_bytes()[::-1])
    assert "v.bin" in validate(bundle, source, exit_code=1)["first_failure"]["message"]


def test_what_an_earlier_release_left_out_is_a_note(build, tmp_path):
    source = write_checkpoint(tmp_path / "in")
    bundle = build(source, *UNQUANTIZED)
    put(source, generation_config={"temperature": 0.6})
    validate(bundle, source, exit_code=1)
    del bundle.manifest["npuc_version"]
    reseal(bundle.folder, bundle.manifest)
    assert any("temperature" in each for each in validate(bundle, source)["notes"])


def both_tokenizers(bundle):
    import onnxruntime_genai as genai
    from transformers import AutoTokenizer

    return genai.Tokenizer(genai.Model(str(bundle.folder))), AutoTokenizer.from_pretrained(
        bundle.folder
    )


LISTED = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "right"}]


@pytest.mark.download
@pytest.mark.parametrize(
    ("in_config", "files"),
    [
        (LISTED, {}),
        (None, {"chat_template.jinja": "\ufeffright"}),
        ("stale", {"chat_template.jinja": "right"}),
        (..., {"chat_template.json": '{"chat_template": "right"}'}),
    ],
)
def test_each_spelling_of_the_template(build, tmp_path, in_config, files):
    source = shutil.copytree(TINY_LLAMA, tmp_path / "in")
    config = read(source / "tokenizer_config.json") | {"chat_template": in_config}
    put(source, tokenizer_config={key: value for key, value in config.items() if value is not ...})
    for name, text in files.items():
        (source / name).write_text(text)
    stock, ours = both_tokenizers(bundle := build(source, "--target", "onnx"))
    messages = [{"role": "user", "content": "hi"}]
    assert stock.apply_chat_template(json.dumps(messages)) == "right"
    assert ours.apply_chat_template(messages, tokenize=False) == "right"
    validate(bundle, source)


@pytest.mark.download
def test_a_tokenizer_from_sentencepiece(build, tmp_path):
    import sentencepiece

    source, model = write_checkpoint(tmp_path / "in"), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(topics["class"].splitlines()), model_writer=model, vocab_size=500,
        model_type="bpe", byte_fallback=True, normalization_rule_name="identity",
        remove_extra_whitespaces=False, minloglevel=2,
    )  # fmt: skip
    (source / "tokenizer.model").write_bytes(model.getvalue())
    put(
        source,
        tokenizer_config={"tokenizer_class": "LlamaTokenizer"},
        added_tokens={"<|user|>": 500},
    )
    original = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    before, behind = map(original.encode, TEXT.split("<|user|>"))
    stock, ours = both_tokenizers(build(source, *UNQUANTIZED))
    assert list(stock.encode(TEXT)) == ours.encode(TEXT)[1:] == [*before, 500, *behind]


@pytest.mark.download
@pytest.mark.parametrize("kind", ["GPT2Tokenizer", "Qwen2Tokenizer"])
def test_a_tokenizer_from_vocab_and_merges(build, tmp_path, kind):
    import tokenizers
    import transformers

    source, trained = write_checkpoint(tmp_path / "in"), tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator([topics["class"], TEXT * 9], 500, special_tokens=["<|endoftext|>"])
    trained.save_model(str(source))
    added = {"500": {"content": "<|user|>", "special": True}}
    put(source, tokenizer_config={"tokenizer_class": kind, "added_tokens_decoder": added})
    expected = getattr(transformers, kind).from_pretrained(source).encode(TEXT)
    stock, ours = both_tokenizers(build(source, *UNQUANTIZED))
    assert list(stock.encode(TEXT)) == ours.encode(TEXT) == expected
