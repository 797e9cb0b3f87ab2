"""The page at `/`: one response, with its style and script inside."""

from importlib.resources import files

from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from inscope.evaluation.report.policy import checksum


def add_page(app: FastAPI) -> None:
    markup, style, script = (
        (files(__name__) / name).read_text(encoding="utf-8") for name in ("page.html", "page.css", "page.js")
    )
    html = markup.replace("<style></style>", f"<style>{style}</style>")
    html = html.replace("<script></script>", f"<script>{script}</script>")
    # The policy allows only this style, this script, and requests to this server.
    policy = (
        f"default-src 'none'; style-src '{checksum(style)}'; script-src '{checksum(script)}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})
