"""Servers on loopback, and a bounded load for them. The client is bare, since it shares their cores."""

import asyncio
import itertools
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.request import urlopen

import numpy as np
import psutil

HOST = "127.0.0.1"
PATIENCE = 120  # seconds, for a server to start or to give one answer
SERVE = [sys.executable, "-m", "inscope", "serve"]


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
def running(command, workers=1, **variables):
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


def send(server, route, texts, connections, seconds, requests=1_000_000, pause=0):
    """Each connection sends a text, awaits the answer and sends the next, until either bound is reached."""
    remaining = itertools.islice(itertools.cycle(texts), requests)
    latencies, errors = [], 0

    async def converse():
        nonlocal errors
        reader, writer = await asyncio.open_connection(HOST, server.port)
        while time.perf_counter() < start + seconds and (text := next(remaining, None)) is not None:
            sent = time.perf_counter()
            async with asyncio.timeout(PATIENCE):  # a dropped or hung connection ends the whole run
                errors += not await _exchange(reader, writer, route, text)
            latencies.append(time.perf_counter() - sent)
            if pause:
                await asyncio.sleep(pause)
        writer.close()

    async def converse_on_all():
        await asyncio.gather(*(converse() for _ in range(connections)))

    start = time.perf_counter()
    asyncio.run(converse_on_all())
    rate = len(latencies) / (time.perf_counter() - start)
    p50, p99, longest = np.percentile(1000 * np.array(latencies), [50, 99, 100]).round(1).tolist()
    counts = {"connections": connections, "requests": len(latencies), "errors": errors}
    return counts | {"per_second": round(rate), "p50_ms": p50, "p99_ms": p99, "max_ms": longest}


async def _exchange(reader, writer, route, text):
    """Whether the answer was a 200, and to this very text."""
    body = json.dumps({"text": text})
    headers = f"Host: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    writer.write(f"POST {route} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    return head.startswith(b"HTTP/1.1 200") and json.loads(answer)["text"] == text


@contextmanager
def bulk_clients(server, texts, count):
    """Clients that post the whole list again and again, and hang up on exit. Yields their answers' statuses."""
    body, statuses = json.dumps({"texts": texts}), Counter()
    connections = [HTTPConnection(HOST, server.port) for _ in range(count)]

    def post_until_hung_up(connection):
        with suppress(OSError, HTTPException):
            while True:
                connection.request("POST", "/predict", body)
                with connection.getresponse() as response:
                    response.read()
                statuses[response.status] += 1

    with ThreadPoolExecutor(count) as pool:
        for connection in connections:
            connection.connect()
            pool.submit(post_until_hung_up, connection)
        sockets = [connection.sock for connection in connections]
        try:
            yield statuses
        finally:
            for each in sockets:
                each.shutdown(socket.SHUT_RDWR)
