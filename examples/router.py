"""A router in front of an LLM: what is in scope is answered here, and only the rest is handed on.

    inscope train examples/shop.csv -o model
    python examples/router.py model http://localhost:11434/v1 LLM_NAME < examples/messages.txt

The URL is that of any server with OpenAI's chat completions API. LLM_API_KEY is sent to it, if set.
"""

import json
import os
import sys
import urllib.request
from collections.abc import Callable, Mapping
from functools import partial

import inscope

Handler = Callable[[str], str]

# Yours would look the order up. An intent with no handler goes to the LLM too.
HANDLERS: dict[str, Handler] = {
    "track_order": lambda message: "Your parcel's progress is under My orders.",
    "cancel_order": lambda message: "You can cancel under My orders until the parcel ships.",
}


def route(message: str, model: inscope.Classifier, handlers: Mapping[str, Handler], llm: Handler) -> str:
    prediction = model.predict(message)
    if prediction.did_you_mean:
        return f"Is this about {' or '.join(prediction.did_you_mean)}?"
    return handlers.get(prediction.intent, llm)(message)  # a rejected message has no intent


def ask_llm(url: str, name: str, message: str) -> str:
    body = {"model": name, "messages": [{"role": "user", "content": message}]}
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("LLM_API_KEY"):
        headers["Authorization"] = f"Bearer {key}"
    request = urllib.request.Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)["choices"][0]["message"]["content"]


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    folder, url, name = sys.argv[1:]
    model = inscope.load(folder)
    for message in filter(None, map(str.strip, sys.stdin)):
        print(route(message, model, HANDLERS, partial(ask_llm, url, name)))
