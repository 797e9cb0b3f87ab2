"""What a Content-Security-Policy needs, to let a page run one script or style and no other."""

import base64
import hashlib


def checksum(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
