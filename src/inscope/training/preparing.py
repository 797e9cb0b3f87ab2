"""Choosing how a model will rewrite its texts."""

from inscope.data import Dataset
from inscope.data.synonyms import stand_ins
from inscope.data.words import words_of
from inscope.model.preparation import Preparation, phrase_key
from inscope.training.generic import english_words, shorthand
from inscope.training.job import Job

MIN_WORD_LENGTH = 3  # shorter ASCII words are shared by many languages
MIN_ENGLISH_SHARE = 0.45  # of the examples' words
COMMON_WORDS = 150


def prepare(job: Job, dataset: Dataset) -> Preparation | None:
    """Only a bot in English gets the rules for English."""
    if not job.recipe.prepare_text:
        return None
    english = is_english(dataset.texts)
    # A listed "IT" or "US" must not take the place of every "it" and "us".
    common = {(word,) for word, _ in english_words().most_common(COMMON_WORDS)} if english else set()
    listed = {tuple(words_of(phrase)): stand_in for phrase, stand_in in stand_ins(dataset).items()}
    return Preparation(
        english=english,
        shorthand=shorthand() if english else {},
        stand_ins={phrase_key(words): listed[words] for words in sorted(listed.keys() - common)},
        longest_phrase=max(map(len, listed), default=0),
    )


def is_english(texts: list[str]) -> bool:
    words = [word for text in set(texts) for word in words_of(text)]
    words = [word for word in words if len(word) >= MIN_WORD_LENGTH or not word.isascii()]
    return sum(word in english_words() for word in words) > MIN_ENGLISH_SHARE * len(words)
