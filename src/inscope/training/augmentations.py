"""Views: the altered copies of a text that training sees."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from inscope.errors import look_up
from inscope.runtime.tokenizer import Tokenizer, Tokens

SPAN = 5
SHORTEST_MASKED = 30
CUTOFF = 0.15


@dataclass(frozen=True)
class Augmenter:
    """Draws views. A view such as `paraphrase+span-mask?` applies each step in turn; `?` is half the time.

    Steps on the text come before steps on its tokens. Dropout is no step: it makes any two views differ.
    """

    tokenizer: Tokenizer
    mask_token: str
    paraphrases: Mapping[str, str]
    rng: random.Random

    def __call__(self, view: str, text: str) -> Tokens:
        steps = [step.rstrip("?") for step in view.split("+") if step[-1:] != "?" or self.rng.random() < 0.5]
        for step in steps:
            look_up({**ON_TEXT, **ON_TOKENS}, step, "augmentation")
            text = ON_TEXT.get(step, Augmenter.original)(self, text)
        opening, body, closing = self.tokenizer.unframe(self.tokenizer([text])[0])
        for step in filter(ON_TOKENS.__contains__, steps):
            body = ON_TOKENS[step](self, body)
        return opening + body + closing

    def original(self, text: str) -> str:
        return text

    def span_mask(self, text: str) -> str:
        """Five characters become one mask token. A short text has too little to spare."""
        if len(text) < SHORTEST_MASKED:
            return text
        start = self.rng.randrange(len(text) - SPAN + 1)
        return f"{text[:start]} {self.mask_token} {text[start + SPAN :]}"

    def paraphrase(self, text: str) -> str:
        return self.paraphrases.get(text, text)

    def token_cutoff(self, tokens: Tokens) -> Tokens:
        cut = set(self.rng.sample(range(len(tokens)), round(CUTOFF * len(tokens))))
        return [token for place, token in enumerate(tokens) if place not in cut]

    def shuffle(self, tokens: Tokens) -> Tokens:
        return self.rng.sample(tokens, len(tokens))


ON_TEXT: dict[str, Callable[[Augmenter, str], str]] = {
    "original": Augmenter.original,
    "span-mask": Augmenter.span_mask,
    "paraphrase": Augmenter.paraphrase,
}
ON_TOKENS: dict[str, Callable[[Augmenter, Tokens], Tokens]] = {
    "token-cutoff": Augmenter.token_cutoff,
    "shuffle": Augmenter.shuffle,
}
