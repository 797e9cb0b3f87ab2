"""A model that a service with OpenAI's API tunes and runs, as Tang's report did with GPT-3."""

import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from inscope._utils import Progress, is_main_process, silent
from inscope.data import Example
from inscope.errors import InscopeError, missing_extra, warn
from inscope.research.generative import HOSTED
from inscope.research.generative.wording import CUE, Completion, match_labels, spell_labels
from inscope.research.recipes import Hosted
from inscope.scoring.features import Features
from inscope.text.reader import Reader
from inscope.text.tokenizer import Tokenizer, Tokens

try:
    from inscope.llm.service import Service
except ModuleNotFoundError as error:
    raise InscopeError(missing_extra("A hosted model", "openai", "hosted")) from error

URL, KEY = "OPENAI_BASE_URL", "OPENAI_API_KEY"
TIMEOUT_SECONDS = 60
SECONDS_BETWEEN_POLLS = 15
FINE_TUNING_NOTICE = (
    "OpenAI closed self-serve fine-tuning on 15 December 2026: use another service, or set tuned_model."
)
MIN_EXAMPLES, MAX_BYTES = 10, 512_000_000  # the service's limits on a training file
MAX_CONCURRENT_REQUESTS = 4
WIDTH = 512  # of the hashed trigrams that take the place of embeddings


class TuningService(Service):
    """A client for the service named in the environment. There is no default, so nothing is sent unasked."""

    def __init__(self) -> None:
        for variable in (URL, KEY):
            if not os.environ.get(variable, "").strip():
                raise InscopeError(f"A hosted model needs {variable} in the environment. Nothing was sent.")
        super().__init__(os.environ[URL].strip(), os.environ[KEY].strip(), URL, KEY)

    def start_job(self, model: str, training_file: bytes, seed: int) -> str:
        with self.explaining_errors("upload the training file"):
            file = self.client.files.create(file=("inscope.jsonl", training_file), purpose="fine-tune")
        if not getattr(file, "id", None):
            raise self.unexpected("upload the training file", file)
        with self.explaining_errors(f"start a job on the uploaded file {file.id}", FINE_TUNING_NOTICE):
            # A retry after a lost reply would start, and pay for, a second job.
            jobs = self.client.with_options(max_retries=0).fine_tuning.jobs
            job = jobs.create(model=model, training_file=file.id, seed=seed)
        if not getattr(job, "id", None):
            raise self.unexpected("start a job", job)
        return job.id

    def follow(self, job_id: str, progress: Progress) -> str:
        """Wait for the job to end, and return the name of the tuned model."""
        while True:
            with self.explaining_errors(
                "follow the job", f"It may still be running: set job={job_id} to go on."
            ):
                job = self.client.fine_tuning.jobs.retrieve(job_id)
            if not getattr(job, "status", None):
                raise self.unexpected(f"follow the job {job_id}", job)
            progress(f"Job {job_id} is {job.status}", int(job.status == "succeeded"), 1)
            if job.status == "succeeded" and job.fine_tuned_model:
                return job.fine_tuned_model
            if job.status in ("succeeded", "failed", "cancelled"):
                cause = job.error.message if job.error and job.error.message else "it made no model"
                raise InscopeError(
                    f"Job {job_id} has ended as {job.status}: {cause}. Mend that, and train again."
                )
            time.sleep(SECONDS_BETWEEN_POLLS)

    def complete(self, model: str, prompt: str, max_tokens: int) -> Completion:
        messages = [{"role": "user", "content": prompt}]
        choice = self.chat(model, messages, max_tokens, logprobs=True, timeout=TIMEOUT_SECONDS)
        if not choice.message.content:  # such as a refusal
            return Completion("", [])
        if not choice.logprobs or not choice.logprobs.content:
            raise InscopeError(f"{model} at {self.url} gives no log-probabilities. Choose a model that does.")
        return Completion(
            choice.message.content, [math.exp(token.logprob) for token in choice.logprobs.content]
        )


class ByteTokenizer(Tokenizer):
    """Passes text through as UTF-8 bytes, because the real tokenizer is the service's."""

    def __init__(self) -> None:
        self._special, self.unknown, self._without_text, self.body = [], None, set(), slice(None)

    def __reduce__(self) -> tuple[Any, ...]:
        return ByteTokenizer, ()

    def encode(self, text: str) -> Tokens:
        return list(text.encode())


BYTE_READER = Reader(ByteTokenizer())


@dataclass(frozen=True)
class HostedModel:
    """An encoder whose logits come from the service. It returns no embeddings, so `nearest` compares trigrams."""

    service: TuningService
    model: str
    labels: dict[str, str]  # intent → its label, as the model writes it
    reader: Reader = BYTE_READER

    def __call__(self, sequences: Sequence[Tokens]) -> Features:
        return self.encode([bytes(tokens).decode() for tokens in sequences])

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> Features:
        max_tokens = max(len(label.encode()) for label in self.labels.values())  # a token is a byte or more

        def ask(text: str) -> Completion:
            return self.service.complete(self.model, _prompt(text), max_tokens)

        outputs = []
        with ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS) as pool:
            for output in pool.map(ask, texts):
                outputs.append(output)
                progress("Asking the service", len(outputs), len(texts))
        return self._features(texts, outputs)

    def features_of(self, examples: Sequence[Example]) -> Features:
        """The features of training examples. Their labels are known, so no request is paid for."""
        outputs = [Completion("" if row.out_of_scope else self.labels[row.intent], [1]) for row in examples]
        return self._features([example.text for example in examples], outputs)

    def _features(self, texts: Sequence[str], outputs: Sequence[Completion]) -> Features:
        from sklearn.feature_extraction.text import HashingVectorizer

        trigrams = HashingVectorizer(
            analyzer="char_wb", ngram_range=(3, 3), n_features=WIDTH, dtype=np.float32
        )
        embeddings = trigrams.transform(map(_sendable, texts)).toarray()
        return Features(embeddings, logits=match_labels(outputs, list(self.labels.values())))

    def files(self) -> dict[str, bytes]:
        record = {"url": self.service.url, "model": self.model, "labels": self.labels}
        return {HOSTED: json.dumps(record, indent=1).encode()}

    @staticmethod
    def from_files(files: Mapping[str, bytes]) -> "HostedModel":
        record, service = json.loads(files[HOSTED]), TuningService()
        if service.url != record["url"]:  # a saved model must not redirect the API key or the messages
            raise InscopeError(
                f"This model is hosted at {record['url']}, and {URL} names {service.url}. Nothing was sent. "
                f"If you trust the former, set {URL} to it."
            )
        warn(f"This model is hosted: each message is sent to {service.url}.")
        return HostedModel(service, record["model"], record["labels"])


def tuned_by_service(
    recipe: Hosted, examples: Sequence[Example], seed: int, progress: Progress
) -> HostedModel:
    if not is_main_process():
        raise InscopeError(
            "Each process would start a job of its own. Train a hosted model without a launcher."
        )
    examples = [example for example in examples if not example.out_of_scope]
    intents = sorted({example.intent for example in examples})
    labels = dict(zip(intents, spell_labels(intents), strict=True))
    file = _training_file(examples, labels)
    if recipe.training_file:
        if Path(recipe.training_file).suffix != ".jsonl":
            raise InscopeError(f"training_file must end in .jsonl, and {recipe.training_file} does not.")
        Path(recipe.training_file).write_bytes(file)

    service, job = TuningService(), recipe.job
    if recipe.tuned_model:
        return HostedModel(service, recipe.tuned_model, labels)
    if not job:
        if len(examples) < MIN_EXAMPLES or len(file) > MAX_BYTES:
            raise InscopeError(
                f"A training file needs {MIN_EXAMPLES} examples or more, in {MAX_BYTES / 1e6:.0f} MB or less. "
                f"This one has {len(examples):,}, in {len(file) / 1e6:.1f} MB. Nothing was sent."
            )
        job = service.start_job(recipe.encoder, file, seed)
        warn(
            f"Started a job at {service.url}, which goes on if this stops. To follow it again, set job={job}."
        )
    return HostedModel(service, service.follow(job, progress), labels)


def _training_file(examples: Sequence[Example], labels: Mapping[str, str]) -> bytes:
    chats = (
        [{"role": "user", "content": _prompt(e.text)}, {"role": "assistant", "content": labels[e.intent]}]
        for e in examples
    )
    return "".join(json.dumps({"messages": chat}) + "\n" for chat in chats).encode()


def _prompt(text: str) -> str:
    return _sendable(text) + CUE


def _sendable(text: str) -> str:
    return bytes(BYTE_READER([text])[0]).decode()
