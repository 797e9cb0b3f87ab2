"""`inscope serve` and SetFit behind FastAPI, under load on loopback. The client is bare, as it shares their cores."""

import asyncio
import itertools
import json
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.request import urlopen

import numpy as np
import psutil
from bots import HERE, Model, Run
from saved_model import COMMAND
from speed import messages

HOST = "127.0.0.1"
PATIENCE = 120  # seconds, for a server to start or to give one answer
CONNECTIONS, SECONDS = 32, 6


class Server(NamedTuple):
    port: int
    process: psutil.Process

    def get(self, route):
        with urlopen(f"http://{HOST}:{self.port}{route}", timeout=PATIENCE) as response:
            return response.read().decode()

    def megabytes(self):
        family = (self.process, *self.process.children(recursive=True))
        return round(sum(process.memory_info().rss for process in family) / 1e6)


@contextmanager
def running(command, workers, **variables):
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [*map(str, command), "--host", HOST, "--port", str(port), "--workers", str(workers)]
    with subprocess.Popen(command, env=os.environ | {"INSCOPE_TOKEN": ""} | variables) as process:
        try:
            server, deadline = Server(port, psutil.Process(process.pid)), time.monotonic() + PATIENCE
            while not _is_up(server):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"This did not start: {' '.join(command)}")
                time.sleep(0.2)
            time.sleep(3 * (workers - 1))  # one worker has answered, and the others may still be loading
            yield server
        finally:
            process.terminate()


def _is_up(server):
    with suppress(OSError):
        return bool(server.get("/openapi.json"))
    return False


def send(server, route, texts, connections, seconds):
    """Each connection sends a text, awaits the answer and sends the next, until the time is up."""
    remaining = itertools.cycle(texts)
    latencies, errors = [], 0

    async def converse():
        nonlocal errors
        reader, writer = await asyncio.open_connection(HOST, server.port)
        while time.perf_counter() < start + seconds:
            sent = time.perf_counter()
            async with asyncio.timeout(PATIENCE):  # a dropped or hung connection ends the whole run
                errors += not await _exchange(reader, writer, route, next(remaining))
            latencies.append(time.perf_counter() - sent)
        writer.close()

    async def converse_on_all():
        await asyncio.gather(*(converse() for _ in range(connections)))

    start = time.perf_counter()
    asyncio.run(converse_on_all())
    rate = len(latencies) / (time.perf_counter() - start)
    if errors:
        raise SystemExit(f"{errors} requests to {route} failed.")
    p50, p99 = np.percentile(1000 * np.array(latencies), [50, 99])
    return {"per_second": rate, "p50_ms": p50, "p99_ms": p99}


async def _exchange(reader, writer, route, text):
    """Whether the answer was a 200, and to this very text."""
    body = json.dumps({"text": text})
    headers = f"Host: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    writer.write(f"POST {route} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    return head.startswith(b"HTTP/1.1 200") and json.loads(answer)["text"] == text


def _measured(server, route, texts):
    send(server, route, texts, CONNECTIONS, SECONDS / 6)  # to warm up
    alone, loaded = (
        send(server, route, texts, 1, SECONDS / 3),
        send(server, route, texts, CONNECTIONS, SECONDS),
    )
    return loaded | {"alone_ms": alone["p50_ms"], "memory_mb": server.megabytes()}


def serving(run: Run, model: Model, workers: int) -> dict:
    """SetFit gets the faster of its two routes."""
    texts = messages(run, model.bot)
    if model.recipe != "setfit":
        with running([*COMMAND, "serve", run.folder(model)], workers) as server:
            return _measured(server, "/predict", texts)
    command = [
        run.peers,
        "-m",
        "uvicorn",
        "setfit_server:app",
        "--app-dir",
        HERE / "peers",
        "--no-access-log",
    ]
    command += ["--timeout-worker-healthcheck", 60]
    threads = str(max(1, len(os.sched_getaffinity(0)) // workers))
    with running(command, workers, SETFIT_MODEL=str(run.folder(model)), OMP_NUM_THREADS=threads) as server:
        routes = [_measured(server, route, texts) for route in ("/in-threads", "/on-the-loop")]
    return max(routes, key=lambda figures: figures["per_second"])
