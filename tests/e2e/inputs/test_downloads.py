"""hf:// names, against a hub on loopback."""

import json
import ssl
import subprocess
import sys

import jsonschema
import pytest
from helpers import NPUC, ROOT, TINY_LLAMA, contents, npuc
from hub_server import COMMIT, Handler, Hub, files_of, git_etag, serving
from tiny_files import (
    seeded_tensors,
    with_tokenizer,
    write_checkpoint,
    write_safetensors,
    write_tiny_gguf,
)

from scripts.llama_shapes import Llama

NAME, TOKEN = "hf://owner/model", "hf_secretsecret"
UNWANTED = {
    "pytorch_model.bin": b"pickle",
    "onnx/model.onnx": b"?",
    "original/config.json": b"{}",
}


@pytest.fixture
def checkpoint(tmp_path):
    return with_tokenizer(write_checkpoint(tmp_path / "checkpoint"))


@pytest.fixture
def hub(checkpoint, tmp_path):
    with serving(Hub("owner/model", files_of(checkpoint) | UNWANTED, tmp_path / "home")) as hub:
        yield hub


@pytest.fixture
def fetch(hub, fresh):
    """Compiles, and gives the bundle's folder or else the error."""

    def run(name=NAME, *flags, exit_code=0, **variables):
        folder = fresh("bundle")
        result = npuc(
            "compile",
            name,
            "-o",
            folder,
            "--target",
            "onnx",
            *flags,
            exit_code=exit_code,
            env=hub.environment | variables,
        )
        assert TOKEN not in result.stdout + result.stderr
        return result.stderr if exit_code else folder

    return run


def source_of(folder):
    return json.loads((folder / "manifest.json").read_text())["source"]


def test_only_the_needed_files_come_and_only_once(hub, fetch, checkpoint, build):
    folder = fetch()
    assert hub.fetched() == set(files_of(checkpoint))
    assert source_of(folder) == {"repository": "owner/model", "commit": COMMIT, "path": ""}
    jsonschema.validate(
        json.loads((folder / "manifest.json").read_text()),
        json.loads((ROOT / "schemas/manifest.schema.json").read_text()),
    )
    assert (folder / "model.onnx.data").read_bytes() == (
        build(checkpoint, "--target", "onnx").folder / "model.onnx.data"
    ).read_bytes()
    hub.front.requests.clear()
    assert contents(fetch(f"{NAME}@{COMMIT}")) == contents(folder)
    assert len(hub.front.requests) == 1


def test_every_command_takes_a_name(hub, fetch):
    folder, options = fetch(), dict(env=hub.environment)
    npuc("validate", folder, "--against", NAME, **options)
    npuc("eval", folder, "--against", NAME, "--text", ROOT / "LICENSE", "--tokens", 16, **options)
    assert "checkpoint of llama" in npuc("inspect", NAME, **options).stdout
    hub.revisions["main"] = "d1" * 20
    assert (
        f'made from the commit "{COMMIT}"'
        in npuc("validate", folder, "--against", NAME, **options).stdout
    )


@pytest.mark.download
def test_the_cache_is_the_official_clients(hub, fetch):
    def official(*names, **variables):
        code = f"import huggingface_hub as h\nfor n in {names}: print(h.hf_hub_download('owner/model', n))"
        return subprocess.check_output(
            [sys.executable, "-c", code], env=hub.environment | variables, text=True
        )

    official("model.safetensors")
    hub.storage.requests.clear()
    fetch()
    assert not hub.storage.requests
    assert (
        official("config.json", HF_HUB_OFFLINE="1")
        == f"{hub.cache}/snapshots/{COMMIT}/config.json\n"
    )


def test_revisions(hub, fetch):
    hub.revisions |= {"refs/pr/3": "03" * 20, "release/1": "01" * 20}
    assert source_of(fetch(f"{NAME}@refs/pr/3/model.safetensors"))["commit"] == "03" * 20
    assert source_of(fetch(f"{NAME}@release%2F1"))["commit"] == "01" * 20
    assert "no such revision" in fetch(f"{NAME}@absent", exit_code=2)


def test_shards_gguf_files_and_exports(hub, fetch, tmp_path):
    tensors = seeded_tensors(Llama(), "checkpoint")
    places = {name: f"model-0000{1 + i % 2}-of-00002.safetensors" for i, name in enumerate(tensors)}
    for shard in set(places.values()):
        write_safetensors(
            tmp_path / shard, {name: tensors[name] for name in tensors if places[name] == shard}
        )
        hub.files[shard] = (tmp_path / shard).read_bytes()
    hub.files["consolidated.safetensors"] = hub.files.pop("model.safetensors")
    hub.files["model.safetensors.index.json"] = json.dumps({"weight_map": places}).encode()
    gguf = write_tiny_gguf(tmp_path / "tiny.gguf").read_bytes()
    hub.files |= {"gguf/a b.gguf": gguf, "gguf/other.gguf": gguf} | files_of(
        TINY_LLAMA, "cpu/int4/"
    )
    for path, wanted in (
        ("/gguf/a b.gguf", {"gguf/a b.gguf"}),
        ("/cpu/int4/", set(files_of(TINY_LLAMA, "cpu/int4/"))),
    ):
        hub.front.requests.clear()
        fetch(NAME + path)
        assert hub.fetched() == wanted
    fetch()
    assert {each for each in hub.fetched() if each.endswith(".safetensors")} == set(places.values())
    assert "hf://owner/model/gguf holds several .gguf files (a b.gguf, other.gguf)" in fetch(
        f"{NAME}/gguf", exit_code=2
    )
    assert "no such file" in fetch(f"{NAME}/absent.gguf", exit_code=2)


def test_the_token_goes_to_the_hub_alone(hub, fetch):
    folder = fetch(HF_TOKEN=f" {TOKEN}\r\n")
    assert {headers["Authorization"] for *_, headers in hub.front.requests} == {f"Bearer {TOKEN}"}
    assert {headers["Authorization"] for *_, headers in hub.storage.requests} == {None}
    assert not any(
        TOKEN.encode() in data for data in (files_of(folder) | files_of(hub.home)).values()
    )
    (hub.home / ".cache/huggingface/token").write_text("hf_saved\n")
    fetch()
    assert hub.front.requests[-1][2]["Authorization"] == "Bearer hf_saved"
    assert "no token has" in fetch(HF_TOKEN=f"{TOKEN}\nX-Other: 1", exit_code=2)


@pytest.mark.parametrize(
    ("refusal", "exit_code", "cause"),
    [
        ((403, "GatedRepo"), 2, "gated: ask for access at https://huggingface.co/owner/model"),
        ((401, "RepoNotFound"), 2, "no such model, or it is private"),
        ((503, ""), 3, "the hub answers 503"),
        ((200, ""), 3, "check HF_ENDPOINT"),
    ],
)
def test_refusals(hub, fetch, refusal, exit_code, cause):
    hub.refusal = refusal
    assert cause in fetch(exit_code=exit_code, HF_TOKEN=TOKEN)


@pytest.mark.parametrize(
    "name", ["hf://gpt2", "hf://a/b@", "hf://a/b/../c", "hf://a/b@..%2F..", "hf://a b/c"]
)
def test_a_malformed_name_sends_nothing(hub, fetch, name):
    assert "hf://OWNER/NAME[@REVISION][/FILE]" in fetch(name, exit_code=2)
    assert not hub.front.requests


def test_a_listing_cannot_write_outside_the_cache(hub, fetch):
    hub.files |= {"../../config.json": b"{}", "/config.json": b"{}"}
    fetch()
    assert not (hub.cache / "config.json").exists()
    hub.revisions["main"] = "../../elsewhere"
    fetch(exit_code=3, HF_HOME=str(hub.home / "other"))
    assert not (hub.home / "other").exists()


def test_offline_and_in_an_outage_the_cache_serves(hub, fetch):
    assert "HF_HUB_OFFLINE is set" in fetch(exit_code=2, HF_HUB_OFFLINE="1")
    assert not hub.front.requests
    expected = contents(fetch())
    hub.refusal = (502, "")
    assert contents(fetch()) == expected
    hub.front.requests.clear()
    assert contents(fetch(HF_HUB_OFFLINE="true")) == expected and not hub.front.requests


@pytest.mark.parametrize(
    ("variable", "cache"),
    [("HF_HOME", "hub"), ("HF_HUB_CACHE", ""), ("XDG_CACHE_HOME", "huggingface/hub")],
)
def test_the_caches_place(hub, fetch, variable, cache):
    fetch(**{variable: "~/place"})
    assert (hub.home / "place" / cache / "models--owner--model/refs/main").read_text() == COMMIT


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_cut_download_goes_on(hub, fetch, takes_ranges):
    def serve_part(handler, data):
        if "Range" in handler.headers:
            return handler.reply(503, Retry_After=3600)
        handler.reply(200, data, cut=1000)

    hub.serve_large = serve_part
    assert "model.safetensors" in fetch(exit_code=3)
    [partial] = hub.cache.glob("blobs/*.incomplete")
    assert partial.stat().st_size == 1000 and not (hub.cache / "refs").exists()
    hub.serve_large, hub.takes_ranges = Handler.send_file, takes_ranges
    fetch()
    assert hub.storage.requests[-1][2]["Range"] == "bytes=1000-"
    assert (hub.cache / f"snapshots/{COMMIT}/model.safetensors").read_bytes() == hub.files[
        "model.safetensors"
    ]


def test_a_damaged_download_does_not_enter_the_cache(hub, fetch):
    hub.serve_large = lambda handler, data: handler.send_file(data[:-1] + bytes([data[-1] ^ 1]))
    assert "came damaged" in fetch(exit_code=3)
    assert not list(hub.cache.rglob("*.safetensors")) and not list(hub.cache.rglob("*.incomplete"))


@pytest.mark.parametrize(
    "headers",
    [{"Retry_After": 600}, {"RateLimit": '"pages";r=5;t=9, "api";r=0;t=600', "Retry_After": 1}],
)
def test_the_hubs_wait_is_announced(hub, headers):
    hub.intercept = lambda handler, path: not handler.reply(429, **headers)
    command = [NPUC, "inspect", NAME]
    with subprocess.Popen(command, env=hub.environment, stderr=subprocess.PIPE, text=True) as run:
        line = run.stderr.readline()
        run.kill()
    assert "trying again in 601 s" in line and len(hub.front.requests) == 1


def test_a_busy_hub_is_asked_five_more_times(hub, fetch):
    def is_busy(handler, path):
        return len(hub.front.requests) <= 5 and not handler.reply(429, Retry_After=0)

    hub.intercept = is_busy
    fetch()


def test_a_renamed_repository_is_followed_with_the_token(hub, fetch):
    def rename(handler, path):
        place = hub.environment["HF_ENDPOINT"] + handler.path.replace("/old/", "/owner/")
        return "/old/" in path and not handler.reply(307, Location=place)

    hub.intercept = rename
    fetch("hf://old/model", HF_TOKEN=TOKEN)
    assert {headers["Authorization"] for *_, headers in hub.front.requests} == {f"Bearer {TOKEN}"}


def test_a_small_file_is_checked_against_its_git_hash(hub, fetch):
    cuts = [10]

    def cut_once(handler, path):
        if not path.endswith("/tokenizer.json"):
            return False
        data = hub.files["tokenizer.json"]
        cut = cuts.pop() if cuts and handler.command == "GET" else None
        return not handler.reply(200, data, cut, ETag=git_etag(data), Content_Length=None)

    hub.intercept = cut_once
    fetch()
    cached = hub.cache / f"snapshots/{COMMIT}/tokenizer.json"
    assert not cuts and cached.read_bytes() == hub.files["tokenizer.json"]


def test_a_config_beyond_the_limit_is_not_downloaded(hub, fetch):
    hub.intercept = lambda handler, path: (
        path.endswith("/config.json") and not handler.reply(200, ETag="a", Content_Length=1 << 40)
    )
    assert "the limit is" in fetch(exit_code=2) and "config.json" not in hub.fetched()


@pytest.mark.parametrize("fault", ["refused", "from the start", "from elsewhere", "wrong bytes"])
def test_a_bad_range_starts_the_download_anew(hub, fetch, fault):
    def serve(handler, data):
        if "Range" not in handler.headers:
            return handler.reply(200, data, cut=1000 if len(hub.storage.requests) == 1 else None)
        if fault == "refused":
            return handler.reply(416)
        if fault == "wrong bytes":
            return handler.send_file(bytes(len(data)))
        first = 0 if fault == "from the start" else 500
        handler.reply(206, data[first:], Content_Range=f"bytes {first}-{len(data) - 1}/{len(data)}")

    hub.serve_large = serve
    fetch()
    assert len(hub.storage.requests) == (2 if fault == "from the start" else 3)


def test_a_long_saved_token(hub, fetch, tmp_path):
    (tmp_path / "token").write_text(TOKEN * 500)
    fetch(HF_TOKEN_PATH=str(tmp_path / "token"))
    assert hub.front.requests[0][2]["Authorization"] == f"Bearer {TOKEN * 500}"


def test_a_name_may_state_its_kind_of_repository(hub, fetch):
    assert source_of(fetch("hf://models/owner/model@main"))["repository"] == "owner/model"
    assert "only models" in fetch("hf://datasets/owner/model", exit_code=2)


def test_a_cache_without_links(hub, fetch):
    expected = contents(fetch(HF_HUB_DISABLE_SYMLINKS="1"))
    assert not any(each.is_symlink() for each in hub.cache.rglob("*"))
    assert not list(hub.cache.glob("blobs/*"))
    assert contents(fetch(HF_HUB_OFFLINE="1")) == expected


@pytest.mark.parametrize(
    "file", ["tokenizer.json", "chat_template.jinja", "generation_config.json"]
)
def test_a_cache_that_lacks_a_chat_file_is_warned_of(hub, fetch, file):
    def warnings():
        return str(json.loads((fetch(HF_HUB_OFFLINE="1") / "report.json").read_text())["warnings"])

    hub.files |= {"chat_template.jinja": b"{{ messages }}", "generation_config.json": b"{}"}
    hub.files["tokenizer_config.json"] = b"{}"
    fetch()
    assert "the cache has no" not in warnings()
    (hub.cache / "snapshots" / COMMIT / file).unlink()
    assert f"the cache has no {file}, which" in warnings()


def test_mistrals_own_weights_come_only_if_there_are_no_others(hub, fetch):
    own = {"consolidated.safetensors": hub.files["model.safetensors"], "params.json": b"{}"}
    hub.files |= own | {"hf_quant_config.json": b"{}"}
    npuc("inspect", NAME, env=hub.environment, exit_code=None)
    assert "hf_quant_config.json" in hub.fetched() and not hub.fetched() & set(own)
    del hub.files["model.safetensors"]
    npuc("inspect", NAME, env=hub.environment, exit_code=None)
    assert (hub.cache / f"snapshots/{COMMIT}/consolidated.safetensors").exists()
    assert (hub.cache / f"snapshots/{COMMIT}/params.json").exists()
    shard = "consolidated-00001-of-00001.safetensors"
    index = json.dumps({"weight_map": {"output.weight": shard}}).encode()
    hub.files |= {shard: b"a shard", "consolidated.safetensors.index.json": index}
    npuc("inspect", NAME, env=hub.environment, exit_code=None)
    assert shard in hub.fetched()


def test_a_name_without_its_scheme_gets_a_hint(fetch):
    for meant in ("owner/model", "hf:/owner/model", "https://huggingface.co/owner/model/tree/main"):
        assert f"write {NAME}\n" in fetch(meant, exit_code=2)
    for path in ("model", "/owner/model", "./model", "a/b/c"):
        assert "hf://" not in fetch(path, exit_code=2)


def test_two_builds_share_one_download(hub):
    command = [NPUC, "compile", NAME, "--dry-run"]
    builds = [
        subprocess.Popen(command, env=hub.environment, stdout=subprocess.DEVNULL) for _ in range(3)
    ]
    assert [each.wait() for each in builds] == [0] * 3 and len(hub.storage.requests) == 1


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_a_proxy(hub, fetch, variable):
    """The hub's server plays the proxy for an endpoint that is only its storage."""
    storage = f"http://127.0.0.1:{hub.storage.server_port}"
    fetch(HF_ENDPOINT=storage, NO_PROXY="localhost", **{variable: hub.environment["HF_ENDPOINT"]})
    assert [path for _, path, _ in hub.storage.requests] == ["/model.safetensors"]


def test_a_certificate_must_be_trusted(checkpoint, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-keyout",
            key,
            "-out",
            certificate,
            *subject,
        ],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(Hub("owner/model", files_of(checkpoint), tmp_path / "home"), tls) as hub:
        environment = hub.environment | {
            "HF_ENDPOINT": f"https://127.0.0.1:{hub.front.server_port}"
        }
        assert "certificate" in npuc("inspect", NAME, env=environment, exit_code=3).stderr
        for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
            assert not npuc("inspect", NAME, env=environment | {variable: str(certificate)}).stderr
