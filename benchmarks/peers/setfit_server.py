"""SetFit behind plain FastAPI, in both ways that the route is commonly written. It runs in the peers' environment."""

import os

from fastapi import FastAPI
from pydantic import BaseModel
from setfit import SetFitModel

model, app = SetFitModel.from_pretrained(os.environ["SETFIT_MODEL"]), FastAPI()


class Message(BaseModel):
    text: str


@app.post("/in-threads")
def in_threads(message: Message):
    [probabilities] = model.predict_proba([message.text], as_numpy=True)
    best = probabilities.argmax()
    return {
        "text": message.text,
        "intent": model.model_head.classes_[best],
        "score": float(probabilities[best]),
    }


@app.post("/on-the-loop")
async def on_the_loop(message: Message):
    return in_threads(message)
