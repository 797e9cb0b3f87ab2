"""SetFit behind plain FastAPI, in both ways that the route is commonly written. It runs in its own environment."""

import csv
import os
from pathlib import Path

from fastapi import FastAPI
from pydantic import BaseModel
from setfit import SetFitModel

with Path(os.environ["TRAINING_CSV"]).open(newline="", encoding="utf-8") as file:
    texts, intents = zip(*((row["text"], row["intent"]) for row in csv.DictReader(file)), strict=True)
# Only the head is fitted: tuning the encoder would change its weights, and not the work of a prediction.
model = SetFitModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
model.model_head.fit(model.encode(list(texts)), intents)
app = FastAPI()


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
