"""From a text to its tokens, as one model reads it: normalise, correct the spelling, tokenise."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from inscope.text.cutting import DEFAULT_CUTTING, Cutting
from inscope.text.normalising import Normaliser
from inscope.text.spelling import Speller
from inscope.text.stance import PLAIN, Reading, StanceTagger
from inscope.text.tokenizer import Tokenizer, Tokens, cleaned

TOKENIZER, WORDS, READING, STANCE = "tokenizer.json", "words.json", "reading.json", "stance.onnx"


class _Saved(BaseModel):
    normaliser: Normaliser | None
    cutting: Cutting
    alphabet: str
    min_length_to_substitute: int
    everyday_words: int


@dataclass(frozen=True)
class Reader:
    """With only a tokenizer, it reads each text as it is, and whole."""

    tokenizer: Tokenizer
    normaliser: Normaliser | None = None
    speller: Speller = field(default_factory=Speller)
    cutting: Cutting = DEFAULT_CUTTING
    everyday_words: int = 12_000  # an English typo may be corrected to one of the vocabulary's first so many
    stance_tagger: StanceTagger | None = None

    def __call__(self, texts: Sequence[str]) -> list[Tokens]:
        return [self.tokens(self.normalised(text)) for text in texts]

    @property
    def english(self) -> bool:
        return self.normaliser is not None and self.normaliser.english

    def normalised(self, text: str) -> str:
        return self.normaliser(cleaned(text)) if self.normaliser else cleaned(text)

    def stance(self, text: str) -> Reading:
        return self.stance_tagger(text) if self.stance_tagger else PLAIN

    def tokens(self, normalised: str) -> Tokens:
        corrected = self.speller.correct(normalised, self.tokenizer.is_one_token, lambda: self._everyday)
        return self.tokenizer.encode(corrected)

    @cached_property
    def _everyday(self) -> dict[str, int]:
        """The commonest English words and their ranks, which a vocabulary gives by its order."""
        ranks = range(1, self.everyday_words if self.english else 0)
        return {word: rank for word, rank in zip(self.tokenizer.pieces(ranks), ranks, strict=True) if word}

    def files(self) -> dict[str, bytes]:
        saved = _Saved(
            normaliser=self.normaliser,
            cutting=self.cutting,
            alphabet=self.speller.alphabet,
            min_length_to_substitute=self.speller.min_length_to_substitute,
            everyday_words=self.everyday_words,
        )
        return {
            TOKENIZER: self.tokenizer.spec.encode(),
            READING: saved.model_dump_json().encode(),
            WORDS: json.dumps(list(self.speller.ranks)).encode(),
        } | ({STANCE: self.stance_tagger.graph} if self.stance_tagger else {})

    @staticmethod
    def from_files(files: Mapping[str, bytes]) -> "Reader":
        saved = _Saved.model_validate_json(files[READING])
        speller = Speller(json.loads(files[WORDS]), saved.alphabet, saved.min_length_to_substitute)
        tokenizer = Tokenizer(files[TOKENIZER].decode())
        tagger = StanceTagger(files[STANCE]) if STANCE in files else None
        return Reader(tokenizer, saved.normaliser, speller, saved.cutting, saved.everyday_words, tagger)
