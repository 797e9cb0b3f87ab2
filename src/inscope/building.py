"""The stages from a recipe and examples to the parts of a model."""

import importlib.metadata
import importlib.util
from collections.abc import Sequence

from inscope.calibration import Calibration, Source, rows_needed
from inscope.data import Dataset, Example
from inscope.data.splits import canonical, hold_out
from inscope.errors import InscopeError, look_up, warn
from inscope.graph.pretrained import untuned
from inscope.graph.shipping import smallest_faithful
from inscope.progress import Progress
from inscope.recipes import Recipe
from inscope.runtime.calibrating import calibration_of, stand_ins, unseen_in_scope
from inscope.runtime.encoder import OnnxEncoder
from inscope.runtime.index import Index
from inscope.runtime.tokenizer import Tokenizer
from inscope.scorers import SCORERS

TRAIN_EXTRA = ("torch", "transformers", "accelerate")
INSTALL = "run `pip install '.[train]'` in inscope's source folder"
MOST_HELD_OUT = 999  # more would barely steady the threshold
MOST_UNKNOWN_TOKENS = 0.1
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def default_recipe() -> str:
    if not (missing := _missing_for_tuning()):
        return "default"
    warn(f"{missing} is not installed, so this uses the untuned recipe 'instant'. For the others, {INSTALL}.")
    return "instant"


def build(
    recipe: Recipe,
    dataset: Dataset,
    valid: Dataset | None,
    false_reject: float,
    seed: int,
    progress: Progress,
) -> tuple[OnnxEncoder, Index, Calibration]:
    scorer = look_up(SCORERS, recipe.scorer, "scorer")
    kept, unseen, source = _split(recipe, dataset, valid, false_reject, seed)
    encoder = build_encoder(recipe, [example for example in kept if not example.out_of_scope], seed, progress)

    examples = kept + unseen
    features = encoder.encode([example.text for example in examples], progress)
    index = Index.fit(kept, features[: len(kept)], recipe.scorer)
    calibration = calibration_of(index, unseen, features[len(kept) :], source, false_reject)
    if source == "hold-out" and scorer.monotone:
        index = Index.fit(examples, features, recipe.scorer)
    return encoder, index, calibration


def build_encoder(recipe: Recipe, examples: Sequence[Example], seed: int, progress: Progress) -> OnnxEncoder:
    if not recipe.objectives:
        model, tokenizer = untuned(recipe)
    elif missing := _missing_for_tuning():
        raise InscopeError(
            f"This recipe needs {missing}, which is not installed: {INSTALL}, or use 'instant'."
        )
    else:
        from inscope.training.export import export
        from inscope.training.loop import tune

        network = tune(recipe, examples, seed, progress)
        model, tokenizer = export(network), network.backbone.tokenizer

    texts = [example.text for example in examples]
    _warn_if_foreign(recipe, tokenizer, texts)
    if recipe.quantise:
        return smallest_faithful(model, tokenizer, texts)
    return OnnxEncoder(model.SerializeToString(), tokenizer)


def versions(recipe: Recipe) -> dict[str, str]:
    packages = ("inscope", "onnxruntime", "tokenizers", *(TRAIN_EXTRA if recipe.objectives else ()))
    return {package: importlib.metadata.version(package) for package in packages}


def _split(
    recipe: Recipe, dataset: Dataset, valid: Dataset | None, false_reject: float, seed: int
) -> tuple[list[Example], list[Example], Source]:
    """The rows to train on, the rows to calibrate on, and where those came from."""
    examples = canonical(dataset)
    if valid is not None:
        rows = [
            Example(row.text, row.intent) for row in unseen_in_scope(valid, dataset.intents, dataset.texts)
        ]
        return examples, sorted(rows), "valid"
    in_scope = sum(not example.out_of_scope for example in examples)
    count = rows_needed(false_reject, at_least=min(round(recipe.hold_out * in_scope), MOST_HELD_OUT))
    kept, held = hold_out(examples, count, seed)
    return (kept, held, "hold-out") if held else (kept, stand_ins(kept), "stand-ins")


def _warn_if_foreign(recipe: Recipe, tokenizer: Tokenizer, texts: Sequence[str]) -> None:
    tokens = [token for sequence in tokenizer(texts) for token in sequence]
    if (unknown := tokens.count(tokenizer.unknown) / len(tokens)) > MOST_UNKNOWN_TOKENS:  # type: ignore[arg-type]
        warn(
            f"{recipe.encoder} has no token for {unknown:.0%} of the training text, so the model will be poor. "
            f"Choose an encoder for this language, such as {MULTILINGUAL}."
        )


def _missing_for_tuning() -> str | None:
    return next((package for package in TRAIN_EXTRA if importlib.util.find_spec(package) is None), None)
