"""Paraphrases for training: a CSV with the columns `text` and `paraphrase`."""

from collections.abc import Sequence
from pathlib import Path

from inscope.data.dataset import text_key
from inscope.data.readers import read
from inscope.errors import warn
from inscope.training.recipe import Recipe


def read_paraphrases(path: Path) -> dict[str, str]:
    """Read a paraphrase file into a dict keyed by `text_key`."""
    pairs = read(path, text_column="text", intent_column="paraphrase")
    return {text_key(pair.text): pair.intent for pair in pairs}


def paraphrases_for(recipe: Recipe, texts: Sequence[str]) -> dict[str, str]:
    """Each text's paraphrase, where the recipe's views want one and its file has one."""
    if not any("paraphrase" in view for view in recipe.views):
        return {}
    if recipe.paraphrases is None:
        warn(
            "No paraphrases were given, so that view is the original text. "
            "Make some with `inscope paraphrase`, and set paraphrases=FILE.csv."
        )
        return {}
    known = read_paraphrases(Path(recipe.paraphrases))
    found = {text: known[text_key(text)] for text in texts if text_key(text) in known}
    if missing := len(set(texts) - found.keys()):
        warn(f"{Path(recipe.paraphrases).name} has no paraphrase for {missing:,} of {len(texts):,} texts.")
    return found
