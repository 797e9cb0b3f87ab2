"""Views: the altered copies of a text that training sees."""

import random
from collections.abc import Callable, Mapping

from inscope.errors import look_up

SPAN = 5
SHORTEST_MASKED = 30


class Augmenter:
    """Draws views. A view such as `paraphrase+span-mask?` applies each step in turn; `?` is half the time."""

    def __init__(self, rng: random.Random, mask_token: str, paraphrases: Mapping[str, str]) -> None:
        self.rng = rng
        self.mask_token = mask_token
        self.paraphrases = paraphrases

    def __call__(self, view: str, text: str) -> str:
        for step in view.split("+"):
            augmentation = look_up(AUGMENTATIONS, step.removesuffix("?"), "augmentation")
            if not step.endswith("?") or self.rng.random() < 0.5:
                text = augmentation(self, text)
        return text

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


AUGMENTATIONS: dict[str, Callable[[Augmenter, str], str]] = {
    "original": Augmenter.original,
    "span-mask": Augmenter.span_mask,
    "paraphrase": Augmenter.paraphrase,
}
