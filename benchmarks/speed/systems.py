"""One system, loaded once, which does the task on each line of its input. The peers run this in their own environments.

python systems.py SYSTEM ROWS.json [MODEL]

A system is two functions: one answers texts and is timed, and one reads an intent and a score from each answer.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SETFIT_ITERATIONS = 5  # a quarter of the 20 that it is usually trained with, and of the time


def inscope(texts, labels, folder):
    import inscope

    model = inscope.load(folder)
    return model.predict_many, lambda each: (
        each.candidates[0].intent if each.candidates else None,
        each.score,
    )


def likeliest(intents):
    return lambda chances: (str(intents[chances.argmax()]), float(chances.max()))


def setfit(texts, labels, folder=None):
    """With no tuned model, only the head is fitted: tuning changes the encoder's weights, and not its work."""
    from setfit import SetFitModel

    model = SetFitModel.from_pretrained(folder or ENCODER)
    if not folder:
        model.model_head.fit(model.encode(texts), labels)
    return lambda texts: model.predict_proba(texts, as_numpy=True), likeliest(model.model_head.classes_)


def model2vec(texts, labels):
    """Its classifier, on static vectors that it distils from the same encoder."""
    from model2vec.distill import distill
    from model2vec.train import StaticModelForClassification

    classifier = StaticModelForClassification.from_static_model(model=distill(ENCODER)).fit(texts, labels)
    return classifier.to_pipeline().predict_proba, likeliest(classifier.classes)


def semantic_router(texts, labels):
    """It has no call for a batch."""
    from semantic_router import IndexedRouter, Route
    from semantic_router.encoders import HuggingFaceEncoder

    rows = list(zip(texts, labels, strict=True))
    routes = [
        Route(name=name, utterances=[t for t, label in rows if label == name]) for name in sorted(set(labels))
    ]
    router = IndexedRouter(HuggingFaceEncoder(name=ENCODER), routes)
    return lambda texts: list(map(router, texts)), lambda choice: (choice.name, choice.confidence)


def sentence_transformers(quantised):
    def load(texts, labels):
        from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model
        from sklearn.linear_model import LogisticRegression

        model = SentenceTransformer(ENCODER, backend="onnx")
        if quantised:
            with tempfile.TemporaryDirectory() as saved:
                model.save(saved)
                export_dynamic_quantized_onnx_model(model, "avx2", saved, file_suffix="int8")
                file = {"file_name": "onnx/model_int8.onnx"}
                model = SentenceTransformer(saved, backend="onnx", model_kwargs=file)
        head = LogisticRegression().fit(model.encode(texts), labels)
        return lambda texts: head.predict_proba(model.encode(texts)), likeliest(head.classes_)

    return load


def train_setfit(texts, labels, folder):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model, rows = SetFitModel.from_pretrained(ENCODER), Dataset.from_dict({"text": texts, "label": labels})
    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            output_dir=scratch, num_iterations=SETFIT_ITERATIONS, save_strategy="no", report_to="none"
        )
        Trainer(model=model, args=arguments, train_dataset=rows).train()
    model.save_pretrained(folder)


SYSTEMS = {
    "inscope": inscope,
    "setfit": setfit,
    "model2vec": model2vec,
    "semantic-router": semantic_router,
    "st-onnx": sentence_transformers(quantised=False),
    "st-onnx-int8": sentence_transformers(quantised=True),
}


def work(system, *arguments):
    replies, sys.stdout = sys.stdout, sys.stderr  # the peers' libraries print
    predict, read = SYSTEMS[system](*arguments)

    def seconds(texts):
        started = time.perf_counter()
        predict(texts)
        return time.perf_counter() - started

    tasks = {
        "answer": lambda texts: list(map(read, predict(texts))),
        "alone": lambda texts: [seconds([text]) for text in texts],
        "batch": seconds,
    }
    for task, texts in map(json.loads, sys.stdin):
        print(json.dumps(tasks[task](texts)), file=replies, flush=True)


def main():
    system, rows, *folder = sys.argv[1:]
    texts, labels = map(list, zip(*json.loads(Path(rows).read_bytes()), strict=True))
    if system == "train-setfit":
        train_setfit(texts, labels, *folder)
    else:
        work(system, texts, labels, *folder)


if __name__ == "__main__":
    main()
