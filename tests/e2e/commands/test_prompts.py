"""A bundle's template and tokenizer mean in the vendors' runtimes what they mean in transformers."""

import base64
import json
import re
import shutil

import pytest
import tokenizer_styles as styles
from chat_templates import CHATS, TEMPLATES
from helpers import ROOT, UNQUANTIZED, failures_of, reseal, validate
from tiny_files import BYTE_TOKENS, write_checkpoint, write_tiny_gguf

PLAIN = "{% for m in messages %}[{{ m.content }}]{% endfor %}"


@pytest.fixture
def chatting(fresh):
    """Gives a checkpoint with this template, and by default with a byte-level tokenizer."""

    def make(template, tokenizer=None, **config):
        folder = write_checkpoint(fresh("source"))
        if tokenizer:
            (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        else:
            shutil.copy(ROOT / "tests/e2e/formats/chat/tokenizer.json", folder)
        config = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": template} | config
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
        return folder

    return make


def in_genai(bundle):
    import onnxruntime_genai as genai

    tokenizer = genai.Tokenizer(genai.Model(str(bundle.folder)))
    tokenizer.update_options(add_special_tokens="false")
    return tokenizer


def assert_same_prompts(source, build):
    import openvino_genai
    from transformers import AutoTokenizer

    bundle = build(source, *UNQUANTIZED)
    genai = in_genai(bundle)
    intel = openvino_genai.Tokenizer(build(source, "--target", "openvino", "--no-calibrate").folder)
    for messages, tools in CHATS:
        options = dict(tools=tools, add_generation_prompt=True)
        expected, again = (
            AutoTokenizer.from_pretrained(each).apply_chat_template(
                messages, tokenize=False, **options
            )
            for each in (source, bundle.folder)
        )
        assert again == expected
        assert intel.apply_chat_template(messages, **options) == expected
        options["tools"] = tools and json.dumps(tools)
        assert genai.apply_chat_template(json.dumps(messages), **options) == expected
    return bundle


@pytest.mark.download
@pytest.mark.parametrize("fault", TEMPLATES)
def test_every_runtime_makes_the_prompt_of_transformers(chatting, build, fault):
    bundle = assert_same_prompts(chatting(TEMPLATES[fault], unk_token="?"), build)
    heading = (bundle.folder / "chat_template.jinja").read_text().splitlines()[0]
    assert fault in heading
    assert f"| {fault} |" in (ROOT / "docs/4-reference/templates.md").read_text()
    assert not [each for each in bundle.report["warnings"] if "fails" in each]


@pytest.mark.download
def test_tools_choose_the_named_template(chatting, build):
    named = {"default": PLAIN, "tool_use": "{{ tools[0].function.name }}\n" + PLAIN}
    source = chatting([{"name": name, "template": text} for name, text in named.items()])
    validate(assert_same_prompts(source, build), source)


@pytest.mark.download
def test_openvino_adds_nothing_to_a_template_that_ignores_tools(chatting, build):
    assert_same_prompts(
        chatting(PLAIN.replace("messages", "messages if m.role != 'system'")), build
    )


@pytest.mark.parametrize(
    ("template", "warning", "is_fatal"),
    [
        ("{{ [1]|sum }}", "uses the filter 'sum'", True),
        (PLAIN + "{% if %}", "stays as it is.*line 1: a value is missing", True),
        (PLAIN + "{% if messages[0].role == 'system' %}{{ x.y }}{% endif %}", "with a system message", True),
        ("{{ raise_exception('never') }}", "with one turn, the template says: never", True),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "with one turn", True),
        (PLAIN + "{% if tools %}{{ tools[0].x.y }}{% endif %}", "with tools", False),
        ("{{ messages[0].role }}", "leaves out or changes a question", False),
    ],
)  # fmt: skip
def test_the_build_names_what_it_cannot_mend(chatting, build, template, warning, is_fatal):
    bundle = build(chatting(template), *UNQUANTIZED)
    assert [each for each in bundle.report["warnings"] if re.search(warning, each)]
    result = validate(bundle, exit_code=int(is_fatal))
    assert any("template" in each["message"] for each in failures_of(result)) == is_fatal


def test_a_template_may_refuse_a_system_message(chatting, build):
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    bundle = build(chatting(refusal + PLAIN), *UNQUANTIZED)
    assert not [each for each in bundle.report["warnings"] if "template" in each]
    checks = {each["name"]: each for each in validate(bundle)["checks"]}
    assert "4 of 5" in checks["prompts"]["summary"]


def with_template(bundle, text):
    (bundle.folder / "chat_template.jinja").write_text(text)
    config = bundle.folder / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"chat_template": text}))
    reseal(bundle.folder, bundle.manifest)
    return bundle


def test_validation_goes_by_what_a_template_means(chatting, build):
    original = "{{ 'a' in messages[0].content }}" + PLAIN
    source = chatting(original)
    bundle = build(source, *UNQUANTIZED)
    text = (bundle.folder / "chat_template.jinja").read_text()
    validate(with_template(bundle, text + "{#- in other words #}"), source)
    notes = validate(with_template(bundle, original), source)["notes"]
    assert any("build it again, since the runtime may misread" in each for each in notes)
    for wrong, message in ((text + "!", "gives other prompts"), (PLAIN, "is not the source's")):
        failures = failures_of(validate(with_template(bundle, wrong), source, exit_code=1))
        assert message in failures[0]["message"]


def with_steps(*steps):
    pre_tokenizer = styles.sequence("pretokenizers", *steps)
    return lambda: styles.of_bytes(
        [styles.added("<s>"), styles.added("</s>")], pre_tokenizer=pre_tokenizer
    )


def with_metaspace(scheme, **more):
    tokens = [styles.added(each) for each in ("<unk>", "<s>", "</s>")]
    return lambda: styles.of_pieces(tokens, pre_tokenizer=styles.metaspace(scheme), **more)


def with_merges_as_strings():
    """As Llama 2's file, in which a merge with a carriage return comes after the one without."""
    tokenizer = styles.llama2()
    model = tokenizer["model"]
    for left, right in model["merges"][:200]:
        for token in (right + "\r", left + right + "\r"):
            model["vocab"].setdefault(token, len(model["vocab"]))
        model["merges"].append([left, right + "\r"])
    model["merges"] = [" ".join(pair) for pair in model["merges"]]
    return tokenizer


WORDS = r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}+| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
STYLES = styles.FAMILIES | {
    "digits": with_steps(dict(type="Digits", individual_digits=True), styles.byte_level()),
    "synonyms": with_steps(
        styles.split(r"\p{N}{1,3}"), styles.split(WORDS), styles.byte_level(False)
    ),
    "never": with_metaspace("never"),
    "always": with_metaspace("always"),
    "bare decoder": with_metaspace("first", decoder=styles.metaspace("first")),
    "strings": with_merges_as_strings,
}


@pytest.mark.download
@pytest.mark.parametrize("style", STYLES)
def test_genai_gives_a_chat_the_tokens_of_the_library(chatting, build, style):
    import openvino_genai
    from tokenizers import Tokenizer

    tokenizer = STYLES[style]()
    begin, end = (each["content"] for each in tokenizer["added_tokens"][:2])
    source = chatting(f"{begin} {PLAIN}{end}", tokenizer)
    bundle = build(source, *UNQUANTIZED)
    genai = in_genai(bundle)
    original, rewritten = (
        Tokenizer.from_file(str(each / "tokenizer.json")) for each in (source, bundle.folder)
    )
    for text in styles.seeded_texts(300):
        # The manual lists what genai still gets wrong before a line break.
        gap = " " if tokenizer["model"].get("byte_fallback") else ""
        text = re.sub(r"[^\S\r\n]*([\r\n]+)", gap + r"\1", text)
        chat = f"{begin} [{original.normalizer.normalize_str(text) if style == 'qwen' else text}]{end}x"
        expected = original.encode(chat, add_special_tokens=False).ids
        assert list(genai.encode(chat)) == expected, chat
        assert rewritten.encode(chat, add_special_tokens=False).ids == expected
        assert rewritten.decode(expected) == original.decode(expected)
    assert not [each for each in bundle.report["warnings"] if "tokenizer.json" in each]
    intel = build(source, "--target", "openvino", "--no-calibrate").folder
    assert (
        openvino_genai.Tokenizer(intel)
        .encode(chat, add_special_tokens=False)
        .input_ids.data[0]
        .tolist()
        == expected
    )
    validate(bundle, source)


@pytest.mark.download
def test_a_pattern_that_genai_cannot_load_is_named_and_fails_validation(chatting, build):
    tokenizer = with_steps(styles.split(r"\p{Han}+|\s+"), styles.byte_level(False))()
    bundle = build(chatting(PLAIN, tokenizer), *UNQUANTIZED)
    assert any(r"cannot read '\p{Han}+'" in each for each in bundle.report["warnings"])
    assert "cannot load" in failures_of(validate(bundle, exit_code=1))[0]["message"]


def pieces_of(bundle, text):
    vocabulary = json.loads((bundle.folder / "tokenizer.json").read_text())["model"]["vocab"]
    texts = {number: token for token, number in vocabulary.items()}
    return [texts[each] for each in in_genai(bundle).encode(text)]


@pytest.mark.download
@pytest.mark.parametrize(("model", "pre"), [("gemma4", ...), ("llama", "gemma4")])
def test_gemma4s_gguf_is_split_by_its_merges_and_not_its_scores(build, tmp_path, model, pre):
    tokens = [*BYTE_TOKENS["tokenizer.ggml.tokens"][:-7], "bc", "ab", "▁a", "a", "b", "c", "▁"]
    keys = dict(model=model, pre=pre, tokens=tokens, merges=["a b", "b c", "▁ a"])
    source = write_tiny_gguf(
        tmp_path / "in.gguf", {f"tokenizer.ggml.{k}": v for k, v in keys.items()}
    )
    assert pieces_of(build(source, *UNQUANTIZED), "abc ac") == ["ab", "c", "▁a", "c"]


@pytest.mark.download
def test_a_tokenizer_from_tekken(build, tmp_path):
    pieces = [bytes([byte]) for byte in range(256)] + [b"ti", b" ti", b"de", "ø".encode(), b"id"]
    pattern = re.search(
        r"kByCaseWithOneDigit =(.*?);\n", (ROOT / "frontends/chat/word_splits.cc").read_text(), re.S
    )[1]
    config = dict(
        pattern="".join(re.findall(r'R"\((.*)\)"', pattern)),
        default_vocab_size=290,
        default_num_special_tokens=30,
    )
    vocab = [
        dict(rank=i, token_bytes=base64.b64encode(each).decode()) for i, each in enumerate(pieces)
    ]
    source = write_checkpoint(tmp_path / "in")
    (source / "tekken.json").write_text(json.dumps(dict(config=config, vocab=vocab)))
    bundle = build(source, *UNQUANTIZED)
    assert list(in_genai(bundle).encode("[INST] tideø id")) == [
        3,
        287,
        288,
        289,
        30 + 32,
        30 + 105,
        30 + 100,
    ]
    assert any("no chat template" in each for each in bundle.report["warnings"])
