"""A mock of the Hugging Face Hub, on loopback."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

WEIGHTS = "model.safetensors"


def commit(folder):
    return hashlib.sha1(str(folder).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """The owners `gated` and `dropped` are named for what goes wrong with their downloads."""

    def do_HEAD(self):
        hub = self.server
        hub.asked += 1
        repository, _, rest = self.path.removeprefix("/").partition("/resolve/")
        revision, _, name = rest.partition("/")
        owner = repository.partition("/")[0]
        folder = ({commit(each): each for each in hub.revisions.values()} | hub.revisions).get(revision)
        if owner == "api":  # transformers asks for the listing of a folder that no encoder here has
            return self.reply(404, {"X-Error-Code": "EntryNotFound"})
        if not {owner, repository} & hub.names:
            return self.reply(404, {"X-Error-Code": "RepoNotFound"})
        if owner == "gated" and name in (WEIGHTS, "inscope.json"):
            return self.reply(403, {"X-Error-Code": "GatedRepo"})
        if not folder or not (folder / name).is_file():
            return self.reply(404, {"X-Error-Code": "EntryNotFound" if folder else "RevisionNotFound"})
        content = (folder / name).read_bytes()
        etag = hashlib.sha1(content).hexdigest()
        self.reply(200, {"X-Repo-Commit": commit(folder), "ETag": etag, "Content-Length": len(content)})
        if self.command == "GET":
            if owner == "dropped" and name == WEIGHTS:  # half of it comes, and then nothing on each retry
                content = b"" if self.path in hub.sent else content[: len(content) // 2]
            hub.sent.append(self.path)
            self.wfile.write(content)
        return None

    do_GET = do_HEAD

    def reply(self, status, headers):
        self.send_response_only(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()


@contextmanager
def running(folder, *names):
    """Serve the folder as each of these repositories, or as any of these owners'.

    The Hub's `revisions` maps names to folders. It counts requests in `asked`, and keeps downloads' paths in `sent`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        hub.names, hub.revisions, hub.asked, hub.sent = set(names), {"main": folder}, 0, []
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()


def connect(hub, cache, monkeypatch):
    """Point this process's client at the mock, with a cache of its own."""
    for name, value in {
        "ENDPOINT": hub.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(cache),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
