"""The application that one worker serves."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from inscope.server.access import SCHEMES, Guard
from inscope.server.bodies import OwnBodyRoute
from inscope.server.disconnects import on_disconnect
from inscope.server.monitoring import timed
from inscope.server.page import add_page
from inscope.server.rasa.routes import add_rasa_routes
from inscope.server.routes import add_routes
from inscope.server.service import Service
from inscope.server.settings import Settings


def create_app(settings: Settings, token: str = "") -> FastAPI:
    service, guard = Service(settings), Guard(token)
    app = FastAPI(
        title="inscope",
        summary="Name what a user wants, or say that the message is out of scope.",
        version=version("inscope"),
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        telemetry={"tracing": False},  # a tracing span would record `?token=`
        lifespan=lambda _: service.running(),
    )
    app.router.route_class = OwnBodyRoute
    app.add_middleware(timed, metrics=service.metrics)
    app.add_exception_handler(ClientDisconnect, on_disconnect)
    add_routes(app, service, guard)
    add_rasa_routes(app, service, guard)
    add_page(app)
    app.openapi()["components"]["securitySchemes"] = SCHEMES  # FastAPI caches this dict, so the edit lasts
    _allow_head(app)  # after the OpenAPI document is built, which would list each route twice
    return app


def _allow_head(app: FastAPI) -> None:
    """Answer HEAD on every GET route, as uptime monitors expect. FastAPI does not by itself."""
    for route in app.routes:
        if isinstance(route, Route) and route.methods == {"GET"}:
            route.methods.add("HEAD")
