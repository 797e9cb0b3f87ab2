"""BERT's tokenisation of printable ASCII, which most messages are.

The `tokenizers` library tracks every character's offset, and so takes longer than all of a static model's encoding.
"""

import re
from collections.abc import Mapping
from typing import Any

WORD_OR_MARK = re.compile(r"[A-Za-z0-9]+|[^ ]")
PREFIX = "##"  # of a piece that continues a word


class WordPiece:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        """`settings` are those of a `tokenizer.json` that `suits`."""
        self._tokens: dict[str, int] = settings["model"]["vocab"]
        self._lowercase: bool = settings["normalizer"]["lowercase"]
        self._max_length: int = settings["model"]["max_input_chars_per_word"]

    @staticmethod
    def suits(settings: Mapping[str, Any]) -> bool:
        """Whether this is BERT's pipeline, and a text without a bracket can hold none of its added tokens."""
        stages = [
            (settings.get(stage) or {}).get("type") for stage in ("normalizer", "pre_tokenizer", "model")
        ]
        return (
            stages == ["BertNormalizer", "BertPreTokenizer", "WordPiece"]
            and settings["model"]["continuing_subword_prefix"] == PREFIX
            and all("[" in token["content"] for token in settings["added_tokens"])
        )

    def __call__(self, text: str) -> list[int] | None:
        """The text's own tokens, or None where the library must decide."""
        if not (text.isascii() and text.isprintable()) or "[" in text:
            return None
        tokens = []
        for word in WORD_OR_MARK.findall(text.lower() if self._lowercase else text):
            if len(word) > self._max_length:
                return None
            if word in self._tokens:
                tokens.append(self._tokens[word])
            elif pieces := self._pieces(word):
                tokens += pieces
            else:
                return None
        return tokens

    def _pieces(self, word: str) -> list[int]:
        """The longest known beginning is a piece, and the rest is read in the same way. Empty if that fails."""
        pieces, prefix, end = [], "", len(word)
        while end:
            if (piece := self._tokens.get(prefix + word[:end])) is None:
                end -= 1
            else:
                pieces.append(piece)
                prefix, word, end = PREFIX, word[end:], len(word) - end
        return [] if word else pieces
