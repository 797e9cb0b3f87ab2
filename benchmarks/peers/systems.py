"""The peers, which run in their own environments. inscope is timed by the same code.

    python systems.py TASK [SYSTEM FOLDER] < INPUTS.json

A system's `fit` saves it in a folder. Its `load` gives two functions: one answers texts and is timed, and one
reads an intent and a score from each answer.
"""

import json
import pickle
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SETFIT_ITERATIONS = 5  # a quarter of the 20 that it is usually trained with, and of the time
MAX_TUNED_ROWS = 1000


def likeliest(intents):
    return lambda chances: (str(intents[chances.argmax()]), float(chances.max()))


class Inscope:
    def load(self, folder):
        import inscope

        return inscope.load(folder).predict_many, None


class SetFit:
    def fit(self, folder, texts, labels):
        """On a large bot only the head is fitted. That serves for timing, since tuning changes no layer's size."""
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        model = SetFitModel.from_pretrained(ENCODER)
        if len(texts) > MAX_TUNED_ROWS:
            model.model_head.fit(model.encode(texts), labels)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                arguments = TrainingArguments(
                    output_dir=scratch, num_iterations=SETFIT_ITERATIONS, save_strategy="no", report_to="none"
                )
                rows = Dataset.from_dict({"text": texts, "label": labels})
                Trainer(model=model, args=arguments, train_dataset=rows).train()
        model.save_pretrained(folder)

    def load(self, folder):
        from setfit import SetFitModel

        model = SetFitModel.from_pretrained(folder)
        return lambda texts: model.predict_proba(texts, as_numpy=True), likeliest(model.model_head.classes_)


class Model2Vec:
    """Its classifier, on static vectors that it distils from the same encoder."""

    def fit(self, folder, texts, labels):
        from model2vec.distill import distill
        from model2vec.train import StaticModelForClassification

        classifier = StaticModelForClassification.from_static_model(model=distill(ENCODER)).fit(texts, labels)
        classifier.to_pipeline().save_pretrained(folder)

    def load(self, folder):
        from model2vec.inference import StaticModelPipeline

        pipeline = StaticModelPipeline.from_pretrained(folder)
        return pipeline.predict_proba, likeliest(pipeline.classes_)


class SemanticRouter:
    """It saves no model, but embeds the examples as it starts."""

    def fit(self, folder, texts, labels):
        routes = {name: [] for name in sorted(set(labels))}
        for text, label in zip(texts, labels, strict=True):
            routes[label].append(text)
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "routes.json").write_text(json.dumps(routes))

    def load(self, folder):
        from semantic_router import IndexedRouter, Route
        from semantic_router.encoders import HuggingFaceEncoder

        saved = json.loads(Path(folder, "routes.json").read_text())
        routes = [Route(name=name, utterances=texts) for name, texts in saved.items()]
        router = IndexedRouter(HuggingFaceEncoder(name=ENCODER), routes)
        return lambda texts: list(map(router, texts)), lambda choice: (choice.name, choice.confidence)


class QuantisedSentenceTransformer:
    """The untuned encoder on int8 ONNX, under a logistic regression like SetFit's."""

    def fit(self, folder, texts, labels):
        from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model
        from sklearn.linear_model import LogisticRegression

        model = SentenceTransformer(ENCODER, backend="onnx")
        model.save(folder)
        kind = "avx512_vnni" if "avx512_vnni" in Path("/proc/cpuinfo").read_text() else "avx2"
        export_dynamic_quantized_onnx_model(model, kind, folder, file_suffix="int8")
        Path(folder, "onnx/model.onnx").unlink()
        head = LogisticRegression().fit(self.encoder(folder).encode(texts), labels)
        Path(folder, "head.pickle").write_bytes(pickle.dumps(head))

    def encoder(self, folder):
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(folder, backend="onnx", model_kwargs={"file_name": "onnx/model_int8.onnx"})

    def load(self, folder):
        model, head = self.encoder(folder), pickle.loads(Path(folder, "head.pickle").read_bytes())
        return lambda texts: head.predict_proba(model.encode(texts)), likeliest(head.classes_)


SYSTEMS = {
    "inscope": Inscope(),
    "setfit": SetFit(),
    "model2vec": Model2Vec(),
    "semantic-router": SemanticRouter(),
    "st-onnx-int8": QuantisedSentenceTransformer(),
}


def check_tokenizer():
    """Where a download fails, transformers silently makes a tokenizer with no words, and a peer scores near chance."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        sys.exit(f"The tokenizer of {ENCODER} was not downloaded. Run this step again.")


def fit(system, folder, texts, labels):
    check_tokenizer()
    SYSTEMS[system].fit(folder, texts, labels)


def answer(system, folder, texts):
    predict, read = SYSTEMS[system].load(folder)
    return list(map(read, predict(texts)))


def clock(system, folder):
    """For each line of input, which is a list of batches, yield the seconds that each batch takes."""
    predict, _ = SYSTEMS[system].load(folder)

    def seconds(texts):
        started = time.perf_counter()
        predict(texts)
        return time.perf_counter() - started

    for batches in map(json.loads, sys.stdin):
        yield list(map(seconds, batches))


def tracer(rows, texts, budgets):
    """For each budget in percent, each text's label, or None where TRACER defers."""
    import tracer
    from sentence_transformers import SentenceTransformer

    check_tokenizer()
    encoder, found = SentenceTransformer(ENCODER), []
    known, asked = (
        encoder.encode(each, normalize_embeddings=True) for each in ([text for text, _ in rows], texts)
    )
    for agreement in (1 - budget / 100 for budget in budgets):
        config = tracer.FitConfig(agreement, (agreement,), skip_candidates=("gbt",), verbose=False)
        with tempfile.TemporaryDirectory() as folder:
            traces = (json.dumps({"input": text, "teacher": label}) for text, label in rows)
            (path := Path(folder, "traces.jsonl")).write_text("\n".join(traces))
            fitted = tracer.fit(path, folder, known, config).manifest.selected_method
            found.append(
                tracer.load_router(folder).predict_batch(asked)["labels"] if fitted else [None] * len(texts)
            )
    return found


def dateparser(texts, now):
    """For each text, the start, end and values of each date that is found."""
    from dateparser.search import search_dates

    settings = {
        "RELATIVE_BASE": datetime.fromisoformat(now),
        "DATE_ORDER": "DMY",
        "PREFER_DATES_FROM": "future",
    }

    def spans(text):
        for phrase, when in search_dates(text, languages=["en"], settings=settings) or ():
            yield text.find(phrase), text.find(phrase) + len(phrase), [when.isoformat()]

    return [list(spans(text)) for text in texts]


def recognizers(texts, now):
    """It offers both readings of a doubtful phrase. This takes the hour as written, and the day to come."""
    from recognizers_date_time import DateTimeRecognizer

    model = DateTimeRecognizer("en-us").get_datetime_model()

    def spans(text):
        for found in model.parse(text, datetime.fromisoformat(now)):
            if readings := (found.resolution or {}).get("values"):
                best = readings[0 if readings[0]["type"].startswith("time") else -1]
                values = [best[key] for key in ("value", "start", "end") if best.get(key)]
                if best["type"] not in ("duration", "set"):
                    yield found.start, found.end + 1, values

    return [list(spans(text)) for text in texts]


def main():
    task, *arguments = sys.argv[1:]
    replies, sys.stdout = sys.stdout, sys.stderr  # the peers' libraries print
    tasks = {each.__name__: each for each in (fit, answer, tracer, dateparser, recognizers)}
    for reply in clock(*arguments) if task == "clock" else [tasks[task](*arguments, **json.load(sys.stdin))]:
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
