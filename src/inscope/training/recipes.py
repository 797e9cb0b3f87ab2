"""What a recipe is, and the product's recipes by name. The papers' are in `research/`."""

import math
from collections.abc import Collection, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from inscope.errors import InscopeError, look_up
from inscope.scoring.scorers import SCORERS


class Recipe(BaseModel):
    """A method, held as data. docs/training.md and docs/research/recipes.md describe the settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    language: str | None = Field(default=None, pattern=r"^[a-z]{2,3}$")  # of the examples; None identifies it
    max_tokens: int = Field(default=128, ge=8)
    head: str = "last-layer"
    scorer: str = "cosine"
    hold_out: float = Field(default=0.15, gt=0, le=0.5)
    quantise: bool = True
    bank_vectors: int | None = Field(default=None, ge=1)  # with more examples, similar ones share a vector
    mend_typos: bool = False
    prepare_text: bool = False  # whether messages are normalised, read in parts and checked for refusals
    token_bag: float = Field(default=0, ge=0, lt=1)  # the share of every cosine that comes from shared tokens
    cross_fit: int = Field(default=0, ge=0)  # up to this many examples, none is held out for calibration
    parser_language: str | None = None  # of the numbers and dates in messages; None is that of the examples

    objectives: dict[str, float] = {}  # name → weight; with none, the encoder is used untuned
    temperature: float = Field(default=0.05, gt=0)
    views: tuple[str, ...] = Field(default=("original",), min_length=1)  # each is augmentations joined by "+"
    intent_names: bool = False  # whether each intent's name is trained on as one more example
    dropout: float | None = Field(default=0.1, ge=0, lt=1)  # None leaves the encoder's own
    freeze: Literal["nothing", "words", "lower-third", "encoder"] = "words"
    tagging: float = Field(default=0, ge=0)  # on data with spans, the weight of a loss on each token's tag
    tagging_boost: float = Field(default=1, gt=0)  # that loss multiplies the learning rates by this
    student_blocks: int | None = Field(default=None, ge=1)  # the tuned network is distilled into this many
    student_steps: int = Field(default=600, ge=0)  # and up to twice as many on large data
    static_width: int | None = Field(default=None, ge=2)  # it is distilled into token vectors this wide

    epochs: float = Field(default=3, gt=0)
    min_steps: int = Field(default=80, ge=0)
    max_steps: int | None = Field(default=None, ge=0)
    # Up to this many steps, tuned and pretrained weights are averaged.
    short_run: int = Field(default=0, ge=0)
    max_imbalance: float | None = Field(default=None, ge=1)  # of an intent's rows to the median's
    batch_size: int = Field(default=32, ge=2)
    learning_rate: float = Field(default=1e-4, ge=0)
    head_learning_rate: float = Field(default=1e-3, ge=0)
    weight_decay: float = Field(default=0.01, ge=0)
    warmup: float = Field(default=0.1, ge=0, le=1)
    decay: Literal["cosine", "none"] = "cosine"
    max_gradient_norm: float | None = Field(default=1, gt=0)

    def steps(self, rows: int) -> int:
        """Optimiser steps for this many rows: small data gets more passes, and large data fewer."""
        steps = max(round(self.epochs * math.ceil(rows / self.batch_size)), self.min_steps)
        return steps if self.max_steps is None else min(steps, self.max_steps)

    def with_settings(self, settings: Mapping[str, object]) -> Self:
        for name in settings:
            look_up(type(self).model_fields, name, "setting")
        if "hold_out" in settings:  # cross-fitting would ignore it
            settings = {"cross_fit": 0, **settings}
        try:
            recipe = self.model_validate({**self.model_dump(), **settings})
        except ValidationError as error:
            fault = error.errors()[0]
            raise InscopeError(
                f"Setting {fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}."
            ) from error
        look_up(SCORERS, recipe.scorer, "scorer")
        return recipe

    def check_scorer(self, outputs: Collection[str]) -> None:
        """Fail unless a model with these fields of Features gives what the scorer reads."""
        if (needed := SCORERS[self.scorer].reads) not in outputs:
            raise InscopeError(
                f"The scorer {self.scorer!r} reads {needed}, and a model of this recipe gives only "
                f"{', '.join(outputs)}. Set another scorer or head."
            )


# LaCL's paper puts weight 1 on the correlation loss; this is the effective weight in its authors' code.
CORRELATION_WEIGHT = 0.1 / 128

# How the product's models read and score messages, whether or not their encoder is tuned.
PRODUCT_DEFAULTS: dict[str, Any] = {
    "scorer": "kernel",
    "bank_vectors": 3000,
    "mend_typos": True,
    "prepare_text": True,
    "token_bag": 0.3,
    "cross_fit": 2000,
    "max_imbalance": 4,
}

DEFAULT = Recipe(
    head="layer-ensemble+last-layer",
    objectives={"prototypes": 1, "spread": 1, "correlation": CORRELATION_WEIGHT},
    temperature=0.1,
    views=("typo?+span-mask?",),
    intent_names=True,
    dropout=0,
    freeze="lower-third",
    epochs=4,
    max_steps=1200,
    short_run=120,
    tagging=3,
    tagging_boost=3,
    **PRODUCT_DEFAULTS,
)
STATIC = DEFAULT.with_settings({"static_width": 128})
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

RECIPES = {
    "default": DEFAULT,
    "fast": DEFAULT.with_settings({"student_blocks": 2}),
    "static": STATIC,
    "accurate": DEFAULT.with_settings({"encoder": "sentence-transformers/all-MiniLM-L12-v2"}),
    # A message shares no tokens with its translation, and their spelling differs.
    "multilingual": DEFAULT.with_settings({"encoder": MULTILINGUAL, "mend_typos": False, "token_bag": 0}),
    "instant": Recipe(encoder="Xenova/all-MiniLM-L6-v2", **PRODUCT_DEFAULTS),
}

# The other settings change the method, and may name a head, a loss or a view that only `research/` has.
EVERYDAY_SETTINGS = Recipe.model_fields.keys() - {"head", "objectives", "views"}
