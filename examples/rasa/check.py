"""Hold a conversation with a real Rasa server that delegates its NLU to `inscope serve`.

    python examples/rasa/check.py PATH/TO/bin/rasa [--record tests/server/rasa_exchanges.jsonl]

Rasa needs its own environment: Python 3.10, with `rasa==3.6.21`.
Everything runs on loopback, with Rasa's telemetry off.
"""

import argparse
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

import inscope

BOT = Path(__file__).resolve().parent
TOKEN = secrets.token_hex()
ENVIRONMENT = os.environ | {
    "INSCOPE_TOKEN": TOKEN,
    "RASA_TELEMETRY_ENABLED": "false",
    "SANIC_HOST": "127.0.0.1",
}
CONVERSATION = [
    ("hello, good evening", ["Hello from the coffee cart."]),
    ("may I have a cappuccino", ["Which size?"]),
    ('/choose_size{"size": "large"}', ["One large cappuccino is on its way."]),
    ("could I get a small latte", ["One small latte is on its way."]),
    ("I would like to order some coffee", ["Which drink?"]),
    ("a macchiato", ["Which size?"]),  # only the lookup list has this drink
    ("just a little one", ["One small macchiato is on its way."]),  # and only a synonym list has this size
    ("can we hire the cart for a party", ["When?"]),
    ("on Friday", ["I need the hour too.", "When?"]),  # the form's action reads the grain
    ("Friday at half past 5pm", ["What is your budget?"]),
    ("about £1.2k", ["Booked for Friday 17:30, at 1200.00 £."]),  # and the unit
    ("I want to book the cart for an event", ["When?"]),
    ("Saturday from 2 to 4pm", ["What is your budget?"]),
    ("ninety euros and fifty cents", ["Booked for Saturday 14:00 to 16:00, at 90.50 EUR."]),
    ("until what time are you open", ["We are open from seven to three."]),
    ("is paying by card all right", ["We take cards and cash."]),
    ("is it going to rain today", ["I only know about coffee."]),
    ("explain the theory of plate tectonics", ["Sorry, I did not get that."]),
    ("/restart", []),
    ("/greet@0.8", ["Hello from the coffee cart."]),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rasa", type=Path, help="the rasa command, in an environment of its own")
    parser.add_argument("--record", type=Path, help="keep what Rasa and inscope said to each other")
    options = parser.parse_args()
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = inscope.train(BOT, recipe="instant", false_reject=0.15)
        model.save(work / "nlu")
        nlu = start(stack, [sys.executable, "-m", "inscope", "serve", work / "nlu"])
        exchanges = []
        if options.record:
            nlu = relay(nlu, exchanges)
        bot = start_rasa(stack, options.rasa.absolute(), nlu, work)
        for text, expected in CONVERSATION:
            replies = post(f"{bot}/webhooks/rest/webhook", {"sender": "customer", "message": text})
            said = [reply["text"] for reply in replies]
            print(f"{text} -> {said}")
            if said != expected:
                sys.exit(f"Failed: expected {expected}")
    if options.record:
        for exchange in exchanges:
            exchange["request"]["token"] = "TOKEN"
            prediction = model.predict(exchange["request"]["text"], top=10)
            exchange["model"] = {"threshold": model.threshold, "prediction": prediction.to_dict()}
        options.record.write_text("".join(json.dumps(exchange) + "\n" for exchange in exchanges))
    print("Passed.")


def start_rasa(stack, rasa, nlu, work):
    shutil.copy(BOT / "actions.py", work)
    actions = start(stack, [rasa, "run", "actions"], cwd=work, path="/health")
    endpoints = (
        f"nlu:\n  url: {nlu}\n  token: ${{INSCOPE_TOKEN}}\naction_endpoint:\n  url: {actions}/webhook\n"
    )
    (work / "endpoints.yml").write_text(endpoints)
    (work / "credentials.yml").write_text("rest:\n")
    sources = ["--config", BOT / "config.yml", "--domain", BOT / "domain.yml", "--stories", BOT / "data"]
    subprocess.run([rasa, "train", "core", *sources], cwd=work, env=ENVIRONMENT, check=True)
    return start(stack, [rasa, "run", "--interface", "127.0.0.1"], cwd=work)


def start(stack, command, cwd=None, path=""):
    """Run a server until the stack closes, and give its address once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = stack.enter_context(subprocess.Popen([*command, "--port", str(port)], cwd=cwd, env=ENVIRONMENT))
    stack.callback(process.terminate)
    url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), urlopen(url + path, timeout=60):
            return url
        time.sleep(0.5)
    sys.exit(f"Failed: {command[0]} did not start.")


def post(url, body):
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urlopen(request, timeout=60) as response:
        return json.load(response)


def relay(target, exchanges):
    """Stand between Rasa and inscope, note each exchange, and give the address to send Rasa to."""

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            response = post(target + self.path, request)
            exchanges.append({"path": self.path, "request": request, "response": response})
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(response).encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


if __name__ == "__main__":
    main()
