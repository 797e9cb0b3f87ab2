"""The application on uvicorn, in one process or several."""

import ipaddress
import os
import signal
import socket
import sys
import tempfile
from functools import partial

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from inscope.errors import InscopeError, warn
from inscope.server.access import TOKEN_VARIABLE, configured_token
from inscope.server.app import create_app
from inscope.server.monitoring import SHARED_FOLDER
from inscope.server.settings import Settings

SETTINGS_VARIABLE = "_INSCOPE_WORKER_SETTINGS"
SECONDS_TO_FINISH = 25  # within the 30 that Kubernetes allows after SIGTERM
# Longer than clients and load balancers keep a connection, so that it never closes under their next request.
SECONDS_KEPT_ALIVE = 75


def serve(settings: Settings, host: str, port: int, workers: int) -> None:
    address = _check_address(host, port)
    if not ipaddress.ip_address(address).is_loopback and not configured_token():
        warn(
            f"Listening on {address} with no token: anyone who can reach this port can use the model and "
            f"read its examples. Set {TOKEN_VARIABLE}."
        )
    run = partial(
        uvicorn.run,
        host=address,
        port=port,
        workers=workers,
        access_log=False,  # it would show `?token=`
        ws="none",  # so would the line logged for a refused WebSocket
        timeout_keep_alive=SECONDS_KEPT_ALIVE,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
        timeout_worker_healthcheck=30,  # the default would kill workers that start slowly on a busy machine
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again once it has finished
    os.environ[SETTINGS_VARIABLE] = settings.model_dump_json()
    if workers == 1:
        run(worker_app())
        return
    worker_app()  # a bad model or log fails here, once and with a plain message, not in every worker
    with tempfile.TemporaryDirectory(prefix="inscope-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        run(f"{__name__}:{worker_app.__name__}", factory=True)


def worker_app() -> FastAPI:
    threadpool_limits(1)  # BLAS's own threads would spin on the cores that the encoder needs
    return create_app(Settings.model_validate_json(os.environ[SETTINGS_VARIABLE]), configured_token())


def _check_address(host: str, port: int) -> str:
    """The host's IP address, once it has proved possible to listen there."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as trial:
            return trial.getsockname()[0]
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InscopeError(
            f"Cannot listen on {host!r}, port {port}: {cause}. Choose another --host or --port."
        ) from error
