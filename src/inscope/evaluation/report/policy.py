"""The hash by which a Content-Security-Policy allows one inline script or style."""

import base64
import hashlib


def checksum(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
