"""Token authentication, which applies only where a token is set."""

import hashlib
import hmac
import os

from fastapi import HTTPException, Request

TOKEN_VARIABLE = "INSCOPE_TOKEN"
SCHEMES = {
    "header": {"type": "http", "scheme": "bearer"},
    "query": {"type": "apiKey", "in": "query", "name": "token"},
}


def configured_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()  # a secret kept in a file often ends in a newline


class Guard:
    """Checks a request's token.

    It is not a FastAPI dependency, since those run before the body is read, where Rasa puts its token.
    """

    def __init__(self, token: str) -> None:
        self._digest = _digest(token) if token else None
        self.openapi: dict[str, object] = {"security": [{name: []} for name in SCHEMES]} if token else {}

    def check(self, request: Request, in_body: str | None = None) -> None:
        if self._digest is None:
            return
        scheme, _, in_header = request.headers.get("authorization", "").partition(" ")
        tokens = (
            scheme.lower() == "bearer" and in_header.strip(),
            request.query_params.get("token"),
            in_body,
        )
        if not any(hmac.compare_digest(_digest(token), self._digest) for token in tokens if token):
            cause = (
                "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN` or `?token=TOKEN`."
            )
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})


def _digest(token: str) -> bytes:
    """Hash the token to a fixed length, so that the comparison's timing does not reveal its length."""
    return hashlib.sha256(token.encode(errors="surrogatepass")).digest()
