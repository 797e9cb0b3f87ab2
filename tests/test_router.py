"""examples/router.py, against a stand-in for an LLM on loopback."""

import io
import json
import runpy
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import words

import inscope

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_only_what_has_no_local_answer_reaches_the_llm(bot, tmp_path, monkeypatch, capsys):
    asked = []

    class Llm(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked.append(
                (self.path, self.headers["Authorization"], body["model"], body["messages"][0]["content"])
            )
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "From the LLM."}}]}')

    bot.add(words.rows(["gifts"], "", label="track_order"))
    bot.save(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("LLM_API_KEY", "key")
    monkeypatch.setattr("sys.stdin", io.StringIO("voucher ribbon\n\nrain snow\ninvoice charge\n"))
    with HTTPServer(("127.0.0.1", 0), Llm) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(
            "sys.argv", ["", str(tmp_path), f"http://127.0.0.1:{server.server_port}/v1", "big"]
        )
        try:
            router = runpy.run_path(str(EXAMPLES / "router.py"), run_name="__main__")
        finally:
            server.shutdown()

    local = router["HANDLERS"]["track_order"]("")
    assert capsys.readouterr().out.splitlines() == [local, "From the LLM.", "From the LLM."]
    assert asked == [
        ("/v1/chat/completions", "Bearer key", "big", text) for text in ("rain snow", "invoice charge")
    ]
    assert router["HANDLERS"].keys() <= inscope.read(EXAMPLES / "shop.csv").intents.keys()


def test_it_asks_where_several_intents_are_plausible(bot):
    bot.calibrate(words.TRAFFIC + words.rows(["delivery"], "again", label="returns"), coverage=0.9)
    route = runpy.run_path(str(EXAMPLES / "router.py"))["route"]
    unsure = next(each for each in bot.predict_many(words.messages("delivery", "again")) if each.did_you_mean)
    assert route(unsure.text, bot, {}, llm=None).startswith("Is this about delivery or ")
