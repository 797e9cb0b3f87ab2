"""The labelling page's HTTP server, on loopback only."""

import hmac
import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from pydantic import BaseModel, ValidationError

from inscope.errors import InscopeError
from inscope.server.inlining import inlined_page
from inscope.server.labelling.desk import Desk

HOST = "127.0.0.1"
MAX_BODY_BYTES = 10_000


class _Label(BaseModel):
    id: str
    intent: str
    confirmed: bool = False


class LabellingServer(ThreadingHTTPServer):
    """Every path starts with a secret, which keeps out other sites in the browser and other users of the machine."""

    def __init__(self, desk: Desk, port: int) -> None:
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise InscopeError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
            ) from None
        self.desk, self.turn = desk, threading.Lock()
        self.secret = secrets.token_urlsafe(16)
        self.url = f"http://{HOST}:{self.server_port}/{self.secret}/"
        self.html, self.policy = inlined_page(__package__)


class _Handler(BaseHTTPRequestHandler):
    server: LabellingServer

    def do_GET(self) -> None:
        match self._route():
            case "":
                self._send(HTTPStatus.OK, "text/html", self.server.html)
            case "state":
                self._act(None)
            case _:
                self._not_found()

    def do_POST(self) -> None:
        if (route := self._route()) in ("label", "undo"):
            self._act(route)
        else:
            self._not_found()

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since each path holds the secret."""

    def _route(self) -> str | None:
        secret, slash, route = self.path.removeprefix("/").partition("/")
        return route if slash and hmac.compare_digest(secret.encode(), self.server.secret.encode()) else None

    def _act(self, action: str | None) -> None:
        """Answer with the desk's view, and with the error if the action failed."""
        desk, status = self.server.desk, HTTPStatus.OK
        answer: dict[str, Any] = {}
        try:
            label = _Label.model_validate_json(self._body()) if action == "label" else None
            with self.server.turn:
                try:
                    if label:
                        answer["meant"] = desk.label(label.id, label.intent, label.confirmed)
                    elif action == "undo":
                        desk.undo()
                finally:
                    answer |= desk.view()
        except ValidationError:
            status, answer["error"] = HTTPStatus.BAD_REQUEST, 'Send JSON with the strings "id" and "intent".'
        except (InscopeError, OSError) as error:
            status, answer["error"] = HTTPStatus.CONFLICT, str(error)
        self._send(status, "application/json", json.dumps(answer))

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        return self.rfile.read(min(int(length), MAX_BODY_BYTES)) if length.isdecimal() else b""

    def _not_found(self) -> None:
        self._send(
            HTTPStatus.NOT_FOUND, "text/plain", "Open the address that `inscope review --page` printed."
        )

    def _send(self, status: HTTPStatus, kind: str, content: str) -> None:
        body = content.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", self.server.policy)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
