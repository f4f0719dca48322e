"""A hub of the tests' own, on loopback. A second server stands for the hub's storage."""

import contextlib
import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "c0" * 20


def files_of(folder, prefix=""):
    return {
        prefix + str(each.relative_to(folder)): each.read_bytes()
        for each in folder.rglob("*")
        if each.is_file()
    }


def git_etag(data):
    return 'W/"' + hashlib.sha1(f"blob {len(data)}\0".encode() + data).hexdigest() + '"'


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", cut=None, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:cut])

    def send_file(self, data, **headers):
        hub, first = self.server.hub, 0
        if hub.takes_ranges and "Range" in self.headers:
            first = int(self.headers["Range"][len("bytes=") : -1])
            headers["Content_Range"] = f"bytes {first}-{len(data) - 1}/{len(data)}"
        self.reply(206 if first else 200, data[first:], **headers)

    def do_GET(self):
        hub, path = self.server.hub, unquote(urlsplit(self.path).path)
        self.server.requests.append((self.command, path, self.headers))
        if self.server is hub.storage:
            return hub.serve_large(self, hub.files[path[1:]])
        if hub.intercept(self, path):
            return None
        if hub.refusal:
            return self.reply(
                hub.refusal[0],
                self.headers.get("Authorization", "").encode(),
                X_Error_Code=hub.refusal[1],
                Retry_After=0,
            )
        if path.startswith(f"/api/models/{hub.name}/revision/"):
            commit = hub.revisions.get(path.split("/revision/")[1])
            info = {
                "id": hub.name,
                "sha": commit,
                "siblings": [{"rfilename": name} for name in hub.files],
            }
            return (
                self.reply(200, json.dumps(info).encode())
                if commit
                else self.reply(404, X_Error_Code="RevisionNotFound")
            )
        if not path.startswith((f"/{hub.name}/resolve/", f"/{hub.name}/cached/")):
            return self.reply(401, X_Error_Code="RepoNotFound")
        _, _, _, route, revision, name = path.split("/", 5)
        data, commit = hub.files[name], hub.revisions.get(revision, revision)
        if name.endswith((".safetensors", ".gguf", ".data")):
            etag, place = (
                hashlib.sha256(data).hexdigest(),
                f"http://localhost:{hub.storage.server_port}/{name}",
            )
            return self.reply(
                302,
                Location=place,
                X_Linked_Etag=f'"{etag}"',
                X_Linked_Size=len(data),
                X_Repo_Commit=commit,
            )
        if route == "resolve":
            return self.reply(
                307, Location=urlsplit(self.path).path.replace("/resolve/", "/cached/")
            )
        self.send_file(data, ETag=git_etag(data), X_Repo_Commit=commit)

    do_HEAD = do_GET


class Hub:
    def __init__(self, name, files, home):
        self.name, self.files, self.home = name, files, home
        self.revisions = {"main": COMMIT, COMMIT: COMMIT}
        self.refusal, self.takes_ranges, self.serve_large = None, True, Handler.send_file
        # May answer a request to the front, and returns whether it has.
        self.intercept = lambda handler, path: False
        self.front, self.storage = (
            ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)
        )
        for server in (self.front, self.storage):
            server.hub, server.requests = self, []

    @property
    def environment(self):
        """An empty home, and nothing of the machine's own settings."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "HF_ENDPOINT": f"http://127.0.0.1:{self.front.server_port}",
        }

    @property
    def cache(self):
        return self.home / ".cache/huggingface/hub" / f"models--{self.name.replace('/', '--')}"

    def fetched(self):
        return {
            path.split("/", 5)[5]
            for method, path, _ in self.front.requests
            if method == "GET" and "/resolve/" in path
        }


@contextlib.contextmanager
def serving(hub, tls=None):
    if tls:
        hub.front.socket = tls.wrap_socket(hub.front.socket, server_side=True)
    with hub.front, hub.storage:
        for server in (hub.front, hub.storage):
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            for server in (hub.front, hub.storage):
                server.shutdown()
