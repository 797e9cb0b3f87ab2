"""Methods that write the label, from Tang's report. docs/research/generative.md describes their settings."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from inscope.errors import look_up
from inscope.research.recipes.papers import PAPER_RECIPES, PAPER_SCHEDULES
from inscope.training.recipe import Recipe

GENERATOR = "generator."


class Generative(Recipe):
    """A causal language model, named by `encoder`, tuned to write the label after the message."""

    encoder: str = "openai-community/gpt2"
    head: Literal["language-model"] = "language-model"
    scorer: str = "max-logit"
    quantise: Literal[False] = False
    objectives: dict[str, float] = Field(default={"label-likelihood": 1.0}, min_length=1)
    epochs: float = Field(default=5, gt=0)
    batch_size: int = Field(default=16, ge=2)
    min_steps: int = Field(default=300, ge=0)
    learning_rate: float = Field(default=2e-4, ge=0)
    bench_rows: Literal["all", "as-train"] = "all"

    decoding: Literal["constrained", "free"] = "constrained"
    beams: int = Field(default=8, ge=1)

    @field_validator("objectives", "first_objectives")
    @classmethod
    def _only_likelihood(cls, objectives: dict[str, float]) -> dict[str, float]:
        if objectives.keys() - {"label-likelihood"}:
            raise ValueError("a decoder has only the objective 'label-likelihood'")
        return objectives


class Chained(Recipe):
    """An encoder that classifies a generator's output. Settings prefixed `generator.` go to the generator."""

    generator: Generative = Generative(decoding="free")
    with_message: bool

    def with_settings(self, settings: Mapping[str, object]) -> Self:
        own = {name: value for name, value in settings.items() if not name.startswith(GENERATOR)}
        nested = {name.removeprefix(GENERATOR): settings[name] for name in settings if name not in own}
        return super().with_settings({"generator": self.generator.with_settings(nested), **own})


class Hosted(Recipe):
    """A service's model, named by `encoder`, which the service tunes on a schedule of its own."""

    encoder: str = "gpt-4.1-mini-2025-04-14"
    scorer: str = "max-logit"
    bench_rows: Literal["all", "as-train"] = "all"

    training_file: str | None = None  # where to keep a copy of what is uploaded
    job: str | None = None  # an existing job to wait for, instead of starting one
    tuned_model: str | None = None  # an already tuned model to use, instead of running a job

    def with_settings(self, settings: Mapping[str, object]) -> Self:
        supported = dict.fromkeys(
            ("encoder", "hold_out", "bench_rows", "training_file", "job", "tuned_model")
        )
        for name in settings:
            look_up(supported, name, "setting of a hosted model")
        return super().with_settings(settings)


_CLASSIFIER: dict[str, Any] = PAPER_RECIPES["cross-entropy"].model_dump() | {
    "scorer": "confidence",
    "min_steps": 400,
}

GENERATIVE_RECIPES: dict[str, Recipe] = {
    "generative": Generative(),
    "generated-text": Chained(**_CLASSIFIER, with_message=False),
    "augmented-text": Chained(**_CLASSIFIER, with_message=True),
    "hosted": Hosted(),
}

_TANG = PAPER_SCHEDULES["cross-entropy"]
_GPT2_MEDIUM = _TANG | {"encoder": "openai-community/gpt2-medium"}
_CHAINED = _TANG | {GENERATOR + name: value for name, value in _GPT2_MEDIUM.items()}

GENERATIVE_SCHEDULES = {"generative": _GPT2_MEDIUM, "generated-text": _CHAINED, "augmented-text": _CHAINED}
