"""The tokenizer's IR, run by OpenVINO GenAI and judged by the `tokenizers` library."""

import json
import shutil
from xml.etree import ElementTree

import hub
import numpy as np
import pytest
import tokenizer_styles as styles
from helpers import TARGETS, TINY_LLAMA, Bundle, failures_of, npuc, reseal, validate
from tiny_files import BYTE_TOKENS, write_checkpoint, write_tiny_gguf
from tokenizer_styles import added, byte_level, of_bytes, of_pieces, sequence, split

pytestmark = pytest.mark.skipif("openvino" not in TARGETS, reason="built without that target")

OPENVINO = ("--target", "openvino")
IR_FILES = {f"openvino_{m}.{e}" for m in ("tokenizer", "detokenizer") for e in ("xml", "bin")}


@pytest.fixture
def checkpoint_with(fresh):
    def write(tokenizer):
        folder = write_checkpoint(fresh("checkpoint"), dict(eos_token_id=[1, 2]))
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        return folder

    return write


@pytest.fixture
def bundle_with(build, checkpoint_with):
    return lambda tokenizer: build(checkpoint_with(tokenizer), *OPENVINO)


def tiny_tokenizer(**changes):
    tokenizer = json.loads((TINY_LLAMA / "tokenizer.json").read_text())
    tokenizer["model"]["vocab"]["ab"] = len(tokenizer["model"]["vocab"])
    tokenizer["model"]["merges"] = ["a b"]
    return tokenizer | changes


def ir_files_in(folder):
    return IR_FILES & {each.name for each in folder.iterdir()}


def texts_for(reference, count):
    tokens = [each.content for each in reference.get_added_tokens_decoder().values()]
    return styles.seeded_texts(count, [*tokens, *(t[:-1] for t in tokens), "unreachable", "reach"])


def assert_agrees(bundle, count=1000):
    import openvino_genai
    from tokenizers import Tokenizer

    reference = Tokenizer.from_file(str(bundle.folder / "tokenizer.json"))
    # From 0.23 on, the library decodes a normalized token in its normal form, and then does not know
    # that it is special. A token's own text is what the model wrote.
    unnormalized = json.loads(reference.to_str())
    for token in unnormalized["added_tokens"]:
        token["normalized"] = False
    decoder = Tokenizer.from_str(json.dumps(unnormalized))
    actual = openvino_genai.Tokenizer(bundle.folder)
    for text in texts_for(reference, count):
        for switch in (False, True):
            ids = reference.encode(text, add_special_tokens=switch).ids
            encoded = actual.encode(text, add_special_tokens=switch)
            assert encoded.input_ids.data[0].tolist() == ids, ascii(text)
        for switch in (False, True):
            expected = decoder.decode(ids, skip_special_tokens=switch)
            assert actual.decode(ids, skip_special_tokens=switch) == expected, ascii(text)
    assert "tokenizer" in {check["name"] for check in validate(bundle)["checks"]}


@pytest.mark.download
@pytest.mark.parametrize("name", [hub.SMOLLM2, "openai-community/gpt2"])
def test_a_published_tokenizer(bundle_with, name):
    file = hub.snapshot(name, ["tokenizer.json"]) / "tokenizer.json"
    assert_agrees(bundle_with(json.loads(file.read_text())))


@pytest.mark.download
@pytest.mark.parametrize("family", styles.FAMILIES)
def test_a_family(bundle_with, family):
    assert_agrees(bundle_with(styles.FAMILIES[family]()))


@pytest.mark.download
def test_ignore_merges_decides_the_ids_of_many_texts(bundle_with):
    from tokenizers import Tokenizer

    on, off = (Tokenizer.from_str(json.dumps(styles.llama3(each))) for each in (True, False))
    assert sum(on.encode(t).ids != off.encode(t).ids for t in texts_for(on, 1000)) > 100
    assert_agrees(bundle_with(styles.llama3(ignore_merges=False)))


def splitting(*steps):
    """Each piece gets a space in front, so that the ids show every cut."""
    last = byte_level(use_regex=False, add_prefix_space=True)
    return of_bytes([added("<s>")], pre_tokenizer=sequence("pretokenizers", *steps, last))


def with_gaps():
    tokenizer = of_bytes([])
    tokenizer["model"]["vocab"] = {t: 3 * i for t, i in tokenizer["model"]["vocab"].items()}
    return tokenizer


def with_tokens_around():
    tokenizer = of_bytes([added("<s>"), added("</s>"), added("<x>")])
    return tokenizer | dict(post_processor=styles.template(tokenizer, "<x>", "<s>", "A", "</s>"))


STEPS = {
    "normalized tokens behind a prefix": lambda: styles.llama2(normalized=True),
    "raw and normalized tokens": lambda: of_bytes(
        [added("<s>"), added("cafe\u0301 ", False, normalized=True), added("  ", False, normalized=True), added("s> ", False, normalized=True)],
        normalizer=dict(type="NFC"),
    ),
    "tokens that strip": lambda: of_bytes([added("<l>", lstrip=True), added("<r>", rstrip=True), added("<lr>", lstrip=True, rstrip=True), added("<r>>")]),
    "tokens within words": lambda: of_bytes([added("nation", False), added("token", False, single_word=True), added("$1|(", False)]),
    "gaps in the ids": with_gaps,
    "tokens around the text": with_tokens_around,
    "roberta": lambda: of_bytes([], post_processor=dict(type="RobertaProcessing", cls=["a", 7], sep=["b", 9], trim_offsets=True, add_prefix_space=False)),
    "strip and replace": lambda: of_bytes(
        [added("<s>")],
        normalizer=sequence("normalizers", dict(type="Strip", strip_left=True, strip_right=True), styles.replace(" {2,}", "$0", "Regex"), styles.replace("a", "")),
    ),
    "metaspace that splits": lambda: of_pieces([added("<s>")], pre_tokenizer=styles.metaspace("always", splits=True)),
    "metaspace with no prefix": lambda: of_pieces([added("<s>")], pre_tokenizer=styles.metaspace("never"), decoder=styles.metaspace("never")),
    "digits behind bytes": lambda: of_bytes(
        [],
        pre_tokenizer=sequence("pretokenizers", dict(type="Punctuation", behavior="Contiguous"), byte_level(), dict(type="Digits", individual_digits=False)),
    ),
    "white space and punctuation": lambda: splitting(dict(type="WhitespaceSplit"), dict(type="Punctuation", behavior="Isolated")),
}  # fmt: skip


@pytest.mark.download
@pytest.mark.parametrize("name", STEPS)
def test_a_step(bundle_with, name):
    assert_agrees(bundle_with(STEPS[name]()), 300)


@pytest.mark.download
@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    "behavior", ["Removed", "Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext"]
)
def test_a_way_to_split(bundle_with, behavior, invert):
    assert_agrees(bundle_with(splitting(split(r"a|\s", behavior, invert))), 100)


@pytest.mark.download
@pytest.mark.parametrize(
    "pattern",
    [
        r"\p{N}{1,3}+|a{2}?n|t{,2}o",
        r"^\S|\S$|\h+",
        r"\w+|[\W\d]{2}",
        r" ?[^(\s|[.,!?…。])]+",
        r"\p{Han}+|[\p{L}&&[^\p{Han}a-f]]+|[^\p{^N}[^0-4]]",
        r"(?i)[]\u0041-\x43]+|(?m:\r.)|\v|\x{4e2d}",
    ],
)
def test_a_pattern_that_pcre2_reads_otherwise(bundle_with, pattern):
    assert_agrees(bundle_with(splitting(split(pattern))), 200)


@pytest.mark.download
def test_the_tokenizer_of_a_gguf_file(build, tmp_path):
    assert_agrees(build(write_tiny_gguf(tmp_path / "model.gguf", BYTE_TOKENS), *OPENVINO), 200)


@pytest.mark.download
def test_a_batch_is_padded_on_the_left_and_cut_on_request(bundle_with):
    import openvino_genai
    from tokenizers import Tokenizer

    reference = Tokenizer.from_str(json.dumps(styles.mistral()))
    actual = openvino_genai.Tokenizer(bundle_with(styles.mistral()).folder)
    texts = [*texts_for(reference, 30), ""]
    reference.enable_padding(direction="left", pad_id=actual.get_pad_token_id())
    reference.enable_truncation(9)
    expected, encoded = (
        reference.encode_batch(texts),
        actual.encode(texts, max_length=9, truncation=True),
    )
    assert encoded.input_ids.data.tolist() == [each.ids for each in expected]
    assert encoded.attention_mask.data.tolist() == [each.attention_mask for each in expected]
    assert actual.get_vocab()[b"</s>"] == 2


def with_model(**changes):
    return dict(model=tiny_tokenizer()["model"] | changes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (dict(normalizer=sequence("normalizers", dict(type="Nmt"))), "the normalizer Nmt"),
        (dict(pre_tokenizer=split(r"\bx")), r"the pre_tokenizer Split: the pattern '\bx'"),
        (dict(pre_tokenizer=split("x*")), "it may match an empty text"),
        (dict(pre_tokenizer=dict(type="Digits")), "'individual_digits' not found"),
        (dict(decoder=dict(type="WordPiece")), "the decoder WordPiece"),
        (dict(model=dict(type="WordLevel", vocab={"a": 0})), "the model WordLevel"),
        (with_model(end_of_word_suffix="</w>"), "the model's end_of_word_suffix"),
        (with_model(merges=["a nothing"]), "the merge of 'a' and 'nothing'"),
        (with_model(vocab={"a": 0, "?": 1}, merges=[], unk_token="?"), "needs its unk_token"),
    ],
)  # fmt: skip
def test_a_step_that_cannot_be_written_is_named(bundle_with, changes, cause):
    bundle = bundle_with(tiny_tokenizer(**changes))
    [warning] = [each for each in bundle.report["warnings"] if "tokenizer IR" in each]
    assert cause in warning and "convert_tokenizer" in warning
    assert not ir_files_in(bundle.folder)
    validate(bundle)


@pytest.mark.parametrize(
    ("target", "changes", "expected"),
    [
        ("openvino", {}, IR_FILES),
        ("openvino", dict(normalizer=dict(type="Nmt")), set()),
        ("onnx", {}, set()),
    ],
)
def test_force_leaves_no_ir_of_another_model(
    build, checkpoint_with, tmp_path, target, changes, expected
):
    folder = build(write_checkpoint(tmp_path / "earlier"), *OPENVINO).folder
    for name in (*IR_FILES, "notes.txt"):
        (folder / name).write_text("added later")
    assert "not checked" in validate(Bundle(folder))["notes"][0]
    source = checkpoint_with(tiny_tokenizer(**changes))
    npuc("compile", source, "-o", folder, "--target", target, "--force")
    assert ir_files_in(folder) == expected and (folder / "notes.txt").exists()
    validate(Bundle(folder))


class IrEditor:
    def __init__(self, folder, stem):
        self.files = folder / f"{stem}.xml", folder / f"{stem}.bin"
        self.tree, self.data = (
            ElementTree.parse(self.files[0]),
            np.fromfile(self.files[1], np.uint8),
        )

    def layer(self, kind):
        return self.tree.find(f"layers/layer[@type='{kind}']")

    def edge(self, kind, slot):
        return self.tree.find(
            f"edges/edge[@to-layer='{self.layer(kind).get('id')}'][@to-port='{slot}']"
        )

    def constant(self, kind, slot):
        source = self.edge(kind, slot).get("from-layer")
        data = self.tree.find(f"layers/layer[@id='{source}']/data")
        return self.data[int(data.get("offset")) :][: int(data.get("size"))]

    def save(self):
        self.tree.write(self.files[0])
        self.data.tofile(self.files[1])


def flip(kind, slot, byte=-1):
    return lambda ir: np.bitwise_xor.at(ir.constant(kind, slot), byte, 1)


def bypass_the_split(ir):
    for slot in range(6):
        source = ir.edge("RegexSplit", slot)
        ir.edge("BytesToChars", slot).attrib.update(
            {k: source.get(k) for k in ("from-layer", "from-port")}
        )


@pytest.mark.parametrize(
    ("stem", "plant", "cause"),
    [
        ("tokenizer", flip("BPETokenizer", 7), "the symbol"),
        ("tokenizer", flip("BPETokenizer", 13), "the right part of merge"),
        ("tokenizer", flip("BPETokenizer", 6), "table of strings"),
        ("tokenizer", flip("RegexSplit", 6), "step 1"),
        ("tokenizer", flip("SpecialTokensSplit", 5, 7), "step 0"),
        ("tokenizer", flip("VocabEncoder", 6, 0), "the added token"),
        ("tokenizer", flip("Truncate", 3, 0), "does not pad, cut or type"),
        ("tokenizer", flip("RaggedToDense", 4, 0), "pads with"),
        ("tokenizer", bypass_the_split, "step 1"),
        ("tokenizer", lambda ir: ir.layer("RegexSplit").find("data").set("behaviour", "remove"), "step 1"),
        ("tokenizer", lambda ir: ir.tree.find("rt_info/eos_token_id").set("value", "7"), "eos_token_id"),
        ("tokenizer", lambda ir: ir.tree.find("rt_info").clear(), "openvino_tokenizers_version"),
        ("detokenizer", flip("VocabDecoder", 3), "the token"),
        ("detokenizer", flip("VocabDecoder", 4, 0), "special tokens"),
    ],
)  # fmt: skip
def test_a_planted_fault_fails(bundle_with, stem, plant, cause):
    bundle = bundle_with(tiny_tokenizer())
    ir = IrEditor(bundle.folder, f"openvino_{stem}")
    plant(ir)
    ir.save()
    reseal(bundle.folder, bundle.manifest)
    [failure] = failures_of(validate(bundle, exit_code=1))
    assert f"openvino_{stem}.xml" in failure["message"] and cause in failure["message"]


def test_the_ir_of_another_model_fails(build, bundle_with, tmp_path):
    bundle = bundle_with(tiny_tokenizer())
    other = build(write_tiny_gguf(tmp_path / "model.gguf", BYTE_TOKENS), *OPENVINO)
    for name in IR_FILES:
        shutil.copy(other.folder / name, bundle.folder)
    reseal(bundle.folder, bundle.manifest)
    assert len(failures_of(validate(bundle, exit_code=1))) == 2


def test_names_and_the_places_of_constants_are_free(bundle_with):
    bundle = bundle_with(tiny_tokenizer())
    ir = IrEditor(bundle.folder, "openvino_tokenizer")
    for layer in ir.tree.iter("layer"):
        layer.set("name", f"layer {layer.get('id')}")
        if layer.get("type") == "Const":
            layer.find("data").set("offset", str(int(layer.find("data").get("offset")) + 8))
    ir.data = np.concatenate([np.zeros(8, np.uint8), ir.data])
    ir.save()
    reseal(bundle.folder, bundle.manifest)
    validate(bundle)


def test_a_padding_token_beyond_the_vocabulary_is_no_fault(build, checkpoint_with):
    source = checkpoint_with(tiny_tokenizer())
    (source / "generation_config.json").write_text('{"pad_token_id": 9999}')
    config = json.loads((source / "config.json").read_text()) | dict(eos_token_id=None)
    (source / "config.json").write_text(json.dumps(config))
    validate(build(source, *OPENVINO), source)
