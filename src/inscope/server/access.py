"""The token that callers must show, where one is set."""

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
    """Not a FastAPI dependency, since those run before the body is read, and Rasa's token is in the body."""

    def __init__(self, token: str) -> None:
        self._digest = _digest(token) if token else None
        self.openapi: dict[str, object] = {"security": [{name: []} for name in SCHEMES]} if token else {}

    def check(self, request: Request, in_body: str | None = None) -> None:
        if self._digest is None:
            return
        scheme, _, in_header = request.headers.get("authorization", "").partition(" ")
        offers = (
            scheme.lower() == "bearer" and in_header.strip(),
            request.query_params.get("token"),
            in_body,
        )
        if not any(hmac.compare_digest(_digest(offer), self._digest) for offer in offers if offer):
            cause = (
                "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN` or `?token=TOKEN`."
            )
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})


def _digest(token: str) -> bytes:
    """Of one length whatever the token's, so that the comparison's time does not even give that away."""
    return hashlib.sha256(token.encode(errors="surrogatepass")).digest()
