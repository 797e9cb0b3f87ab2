"""The page at `/`, for trying the model in a browser."""

from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from inscope.server.inlining import inlined_page


def add_page(app: FastAPI) -> None:
    html, policy = inlined_page(__name__)

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})
