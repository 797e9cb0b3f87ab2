"""Identifying the examples' language, and choosing an encoder for it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from inscope.errors import InscopeError, warn
from inscope.training.job import Job
from inscope.training.recipes import MULTILINGUAL

ENGLISH = "en"
ENGLISH_CODES = (ENGLISH, "pcm")  # the library takes terse English for Nigerian Pidgin
SAMPLE_SIZE = 400
MIN_CHANCE = 0.9
MIN_ODDS = 10  # against English, for a text to count as foreign
MIN_FOREIGN_SHARE = 0.25  # of the examples' bytes


def language_of(texts: Iterable[str]) -> str:
    """The ISO 639 code of the texts' language. It is English unless a good share is clearly in another."""
    distinct = sorted({text.lower() for text in texts})
    return _identified(tuple(distinct[:: 1 + len(distinct) // SAMPLE_SIZE]))


def for_language(job: Job, texts: Iterable[str], settings: Mapping[str, object]) -> Job:
    """The job as it is for English, and otherwise with the multilingual encoder. The user's settings win."""
    if "encoder" in settings or (language := language_of(texts)) == ENGLISH:
        return job
    from inscope.training.onnx.hub import fetch

    cause = f"The examples are not in English (they read as {language!r})"
    option = f"--encoder {job.recipe.encoder}"
    warn(f"{cause}, so this uses the encoder {MULTILINGUAL}. To keep the English one, give {option}.")
    try:
        for file in ("config.json", "tokenizer.json", "model.safetensors"):
            fetch(MULTILINGUAL, file)
    except InscopeError as error:
        raise InscopeError(
            f"{cause}, and their encoder cannot be fetched. {error} To go on without it, less accurately, "
            f"give {option} (in Python, encoder={job.recipe.encoder!r})."
        ) from error
    # This encoder starts out worse at telling intents apart, so even a short run is fully trusted.
    return replace(
        job, recipe=job.recipe.with_settings({"encoder": MULTILINGUAL, "short_run": 0, **settings})
    )


@lru_cache(maxsize=64)
def _identified(texts: tuple[str, ...]) -> str:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)  # 130 MB, so it is not kept

    code, chance = identifier.classify(" ".join(texts))
    if code not in ENGLISH_CODES and chance > MIN_CHANCE:
        return code

    # A bot in several languages can read as English when its texts are taken together.
    def is_foreign(text: str) -> bool:
        ranked = identifier.rank(text)
        return ranked[0][1] > MIN_ODDS * sum(each for name, each in ranked if name in ENGLISH_CODES)

    foreign = " ".join(filter(is_foreign, texts))
    sizes = [len(each.encode(errors="replace")) for each in (foreign, " ".join(texts))]
    return identifier.classify(foreign)[0] if sizes[0] > MIN_FOREIGN_SHARE * sizes[1] else ENGLISH
