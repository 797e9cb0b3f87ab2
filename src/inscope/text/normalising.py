"""Rewriting a message as a bot's author would have typed it, before it is tokenised."""

import re
import unicodedata
from collections.abc import Sequence
from zlib import crc32

from pydantic import BaseModel, ConfigDict

from inscope.data.words import ALPHANUMERIC, WORD, words_of

ADDRESS = re.compile(r"(?:https?://|www\.)\S+|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
EMOJI = re.compile(r"[\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\ufe0f\U0001f000-\U0001faff]+")
APOSTROPHE = re.compile(r"[\u2018\u2019\u02bc]|(?<=\w)[`\u00b4](?=\w)")
STRETCHED = re.compile(r"([a-z!?])\1{2,}", re.IGNORECASE)
LONE_WORD = re.compile(r"(?<![\w'&/-])\w+(?![\w'&/-])")
ANY_WORD = re.compile(r"\w+")
SIGNS_OF_ADDRESS_OR_APOSTROPHE = re.compile(r"@|`|://|www\.")


class Normaliser(BaseModel):
    """What one model does to every text. It is saved with the model, and doing it twice changes nothing."""

    model_config = ConfigDict(frozen=True)

    english: bool = False  # whether the rules for English apply: shorthand and stretched letters
    shorthand: dict[str, str] = {}
    # For a phrase of the bot's word lists, the one that its examples use. The keys are checksums, for privacy.
    synonyms: dict[int, str] = {}
    longest_phrase: int = 0  # in words

    def __call__(self, text: str) -> str:
        if not text.isascii() or SIGNS_OF_ADDRESS_OR_APOSTROPHE.search(text):
            text = unicodedata.normalize("NFKC", APOSTROPHE.sub("'", text))
            # Addresses and emoji say nothing of the intent, unless they are all there is.
            if ALPHANUMERIC.search(bare := EMOJI.sub(" ", ADDRESS.sub(" ", text))):
                text = bare
        if self.synonyms:
            text = self._with_synonyms(text)
        if not self.english:
            return text
        text = STRETCHED.sub(r"\1\1", text)
        if self.shorthand.keys().isdisjoint(ANY_WORD.findall(text.lower())):
            return text
        spelled_out = LONE_WORD.sub(lambda word: self.shorthand.get(word[0].lower(), word[0]), text)
        # A word spelled out may be listed.
        return self._with_synonyms(spelled_out) if self.synonyms and spelled_out != text else spelled_out

    def _with_synonyms(self, text: str) -> str:
        """Replace each listed phrase, the longest first."""
        matches, words = list(WORD.finditer(text)), words_of(text)
        pieces, copied = [], 0
        for first, match in enumerate(matches):
            ends = range(min(first + self.longest_phrase, len(words)), first, -1)
            listed = (end for end in ends if phrase_key(words[first:end]) in self.synonyms)
            if match.start() >= copied and (end := next(listed, None)):
                pieces += [text[copied : match.start()], self.synonyms[phrase_key(words[first:end])]]
                copied = matches[end - 1].end()
        return "".join([*pieces, text[copied:]])


def phrase_key(words: Sequence[str]) -> int:
    return crc32(" ".join(words).encode())
