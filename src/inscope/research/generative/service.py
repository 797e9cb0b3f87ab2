"""A service that speaks OpenAI's API: fine-tuning jobs, and completions with log-probabilities."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from inscope._utils import Progress
from inscope.errors import InscopeError, missing_extra
from inscope.research.generative.wording import Completion

try:
    import openai
except ModuleNotFoundError as error:
    raise InscopeError(missing_extra("A hosted model", "openai", "hosted")) from error

URL, KEY = "OPENAI_BASE_URL", "OPENAI_API_KEY"
RETRIES = 5  # made by the OpenAI client, which backs off and honours Retry-After
TIMEOUT_SECONDS = 60
SECONDS_BETWEEN_POLLS = 15
REMEDIES = {
    401: f"Check {KEY}.",
    404: f"Check {URL} and the name of the model or job.",
    429: "Check the account's quota and rate limits.",
}
FINE_TUNING_NOTICE = (
    "OpenAI closed self-serve fine-tuning on 15 December 2026: use another service, or set tuned_model."
)


class Service:
    """A client for the service named in the environment. There is no default, so nothing is sent unasked."""

    def __init__(self) -> None:
        for variable in (URL, KEY):
            if not os.environ.get(variable, "").strip():
                raise InscopeError(f"A hosted model needs {variable} in the environment. Nothing was sent.")
        url, self._key = os.environ[URL].strip(), os.environ[KEY].strip()
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InscopeError(f"{URL} must be a URL that starts with https:// or http://. Nothing was sent.")
        # This URL is saved and shown, so it leaves out any password or query.
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._client = openai.OpenAI(base_url=url, api_key=self._key, max_retries=RETRIES)

    def start_job(self, model: str, training_file: bytes, seed: int) -> str:
        with self._as_inscope_error("upload the training file"):
            file = self._client.files.create(file=("inscope.jsonl", training_file), purpose="fine-tune")
        with self._as_inscope_error(f"start a job on the uploaded file {file.id}", FINE_TUNING_NOTICE):
            # A retry after a lost reply would start, and pay for, a second job.
            jobs = self._client.with_options(max_retries=0).fine_tuning.jobs
            return jobs.create(model=model, training_file=file.id, seed=seed).id

    def follow(self, job_id: str, progress: Progress) -> str:
        """Wait for the job to end, and return the name of the tuned model."""
        while True:
            with self._as_inscope_error(
                "follow the job", f"It may still be running: set job={job_id} to go on."
            ):
                job = self._client.fine_tuning.jobs.retrieve(job_id)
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
        with self._as_inscope_error("classify"):
            [choice] = self._client.chat.completions.create(
                model=model,
                messages=[{"role": "user", "content": prompt}],
                temperature=0,
                logprobs=True,
                max_completion_tokens=max_tokens,
                timeout=TIMEOUT_SECONDS,
            ).choices
        if not choice.message.content:  # such as a refusal
            return Completion("", [])
        if not choice.logprobs or not choice.logprobs.content:
            raise InscopeError(f"{model} at {self.url} gives no log-probabilities. Choose a model that does.")
        return Completion(
            choice.message.content, [math.exp(token.logprob) for token in choice.logprobs.content]
        )

    @contextmanager
    def _as_inscope_error(self, action: str, advice: str = "") -> Iterator[None]:
        try:
            yield
        except openai.APIError as error:
            status = getattr(error, "status_code", 0)
            said = error.body.get("message") if isinstance(error.body, dict) else None
            cause = str(said or error.message).replace(self._key, "[key]")[:300].rstrip(".")
            remedy = REMEDIES.get(status, "" if 400 <= status < 500 else f"Check {URL}, or try again later.")
            reply = f"{status}, {cause}" if status else cause
            sentences = (f"Cannot {action} at {self.url}: {reply}.", remedy, advice)
            raise InscopeError(" ".join(filter(None, sentences))) from None  # the original may hold the key
