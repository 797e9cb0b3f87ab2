"""One system, loaded once, and timed on each line of its input. The peers run this in their own environments.

python systems.py SYSTEM FOLDER    FOLDER has train.json, texts.json and inscope's model
"""

import json
import statistics
import sys
import time
from pathlib import Path

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ASKED_ALONE = 200
HEAD_ROWS = 1500  # more would not change the cost of a peer's prediction


def inscope(folder, texts, labels):
    import inscope

    return inscope.load(folder / "model").predict_many


def setfit(folder, texts, labels):
    """Only the head is fitted: tuning changes the encoder's weights, and not its work."""
    from setfit import SetFitModel

    model = SetFitModel.from_pretrained(ENCODER)
    model.model_head.fit(model.encode(texts), labels)
    return lambda texts: model.predict_proba(texts, as_numpy=True)


def sentence_transformers(backend):
    def load(folder, texts, labels):
        from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model
        from sklearn.linear_model import LogisticRegression

        model = SentenceTransformer(ENCODER, backend=backend.removesuffix("-int8"))
        if backend == "onnx-int8":
            saved = str(folder / backend)
            model.save(saved)
            export_dynamic_quantized_onnx_model(model, "avx2", saved, file_suffix="int8")
            file = {"file_name": "onnx/model_int8.onnx"}
            model = SentenceTransformer(saved, backend="onnx", model_kwargs=file)
        head = LogisticRegression().fit(model.encode(texts), labels)
        return lambda texts: head.predict_proba(model.encode(texts))

    return load


def train_setfit(texts, labels):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    arguments = TrainingArguments(num_iterations=20, save_strategy="no", report_to="none")
    rows = Dataset.from_dict({"text": texts, "label": labels})
    Trainer(model=SetFitModel.from_pretrained(ENCODER), args=arguments, train_dataset=rows).train()


SYSTEMS = {
    "inscope": inscope,
    "setfit": setfit,
    **{f"st-{backend}": sentence_transformers(backend) for backend in ("torch", "onnx", "onnx-int8")},
}


def seconds(predict, texts):
    started = time.perf_counter()
    predict(texts)
    return time.perf_counter() - started


def answer_rounds(system, folder, rows, texts):
    answers, sys.stdout = sys.stdout, sys.stderr  # the peers' libraries print
    predict = SYSTEMS[system](folder, *map(list, zip(*rows[:: len(rows) // HEAD_ROWS or 1], strict=True)))
    predict(texts[:64])
    print("ready", file=answers, flush=True)
    for _ in sys.stdin:
        alone = statistics.median(seconds(predict, [text]) for text in texts[:ASKED_ALONE])
        figures = {"median_ms": 1000 * alone, "texts_a_second": len(texts) / seconds(predict, texts)}
        print(json.dumps(figures), file=answers, flush=True)


def main():
    system, folder = sys.argv[1], Path(sys.argv[2])
    rows, texts = (json.loads((folder / name).read_bytes()) for name in ("train.json", "texts.json"))
    if system == "train-setfit":
        train_setfit(*map(list, zip(*rows, strict=True)))
    else:
        answer_rounds(system, folder, rows, texts)


if __name__ == "__main__":
    main()
