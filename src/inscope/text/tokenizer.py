"""Texts → token ids, the same in training and in production."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import tokenizers

from inscope._utils import blocks
from inscope.text.wordpiece import WordPiece

Tokens = list[int]

MAX_CHARACTERS = 10_000


class Tokenizer:
    """A `tokenizer.json`, behind the little of the API that tokenizers 0.x and 1.x share."""

    def __init__(self, spec: str) -> None:
        self.spec = spec
        loaded: Any = tokenizers.Tokenizer.from_str(spec)
        self._backend = loaded.compile() if hasattr(loaded, "compile") else loaded
        self._special: Tokens = self._backend.encode("").ids  # such as [CLS] and [SEP]
        settings = json.loads(spec)
        model = settings["model"]
        self._max_tokens: int | None = (settings.get("truncation") or {}).get("max_length")
        unknown = model.get("unk_token")
        self.unknown: int | None = self._backend.token_to_id(unknown) if unknown else model.get("unk_id")
        # Between the first special token and the last may be a prompt, whose words are readable.
        self._without_text = {*self._special[:1], *self._special[-1:], self.unknown}
        self._word_piece = WordPiece(settings) if WordPiece.suits(settings) else None
        self.opening, _, self.closing = self.split_special(self._backend.encode("a").ids)
        self.body = slice(len(self.opening), -len(self.closing) or None)  # where a text's own tokens lie

    @classmethod
    def truncating(cls, max_tokens: int, spec: str) -> "Tokenizer":
        """A tokenizer that never pads. The limit goes into the JSON, which both versions read alike."""
        truncation = {"direction": "Right", "max_length": max_tokens, "strategy": "LongestFirst", "stride": 0}
        settings = json.loads(spec) | {"padding": None, "truncation": truncation}
        return cls(json.dumps(settings, ensure_ascii=False, separators=(",", ":")))

    def __call__(self, texts: Sequence[str]) -> list[Tokens]:
        return [self.encode(cleaned(text)) for text in texts]

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.spec,)

    def encode(self, text: str) -> Tokens:
        """The tokens of a text that is `cleaned` already."""
        if self._word_piece and (own := self._word_piece(text)) is not None:
            tokens = [*self.opening, *own, *self.closing]
            if len(tokens) <= (self._max_tokens or len(tokens)):
                return tokens
        return self._backend.encode(text).ids

    def is_one_token(self, word: str) -> bool:
        if self._word_piece and (own := self._word_piece(word)) is not None:
            return len(own) == 1
        return len(self.encode(word)) == len(self._special) + 1

    def split_special(self, tokens: Tokens) -> tuple[Tokens, Tokens, Tokens]:
        """The special tokens before the text, the text's own, and the special ones after it."""
        start = 0
        while start < len(self._special) and tokens[start] == self._special[start]:
            start += 1
        end = start + len(tokens) - len(self._special)
        return tokens[:start], tokens[start:end], tokens[end:]

    def pieces(self, tokens: Iterable[int]) -> list[str]:
        """Each token as the vocabulary spells it."""
        return [self._backend.id_to_token(token) for token in tokens]

    def is_full(self, tokens: Tokens) -> bool:
        """Whether the text may have been cut short."""
        return len(tokens) == self._max_tokens

    def is_blank(self, tokens: Tokens) -> bool:
        return tokens == self._special

    def is_unreadable(self, tokens: Tokens) -> bool:
        """Whether the vocabulary has no part of the text. All such texts would look alike to the encoder."""
        return self._without_text.issuperset(tokens[self.body])


def cleaned(text: str) -> str:
    """Within the length limit, and without the lone surrogates that JSON can carry and the library refuses."""
    return text[:MAX_CHARACTERS].encode(errors="ignore").decode().strip()


def equal_length_batches(sequences: Sequence[Tokens], max_tokens: int) -> Iterator[list[int]]:
    """Group the indices of sequences into batches that need no padding."""
    by_length = defaultdict(list)
    for index, tokens in enumerate(sequences):
        by_length[len(tokens)].append(index)
    for length, indices in by_length.items():
        yield from blocks(indices, max(1, max_tokens // length))
