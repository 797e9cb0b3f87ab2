"""Paraphrases for training: a CSV with the columns `text` and `paraphrase`."""

from collections.abc import Sequence

from inscope.data.dataset import text_key
from inscope.data.readers import read
from inscope.errors import warn
from inscope.recipes import Recipe


def paraphrases_for(recipe: Recipe, texts: Sequence[str]) -> dict[str, str]:
    """Each text's paraphrase, where the recipe's views want one and its file has one."""
    if not any("paraphrase" in view for view in recipe.views):
        return {}
    if recipe.paraphrases is None:
        warn(
            "No paraphrases were given, so that view is the original text. Set paraphrases=FILE.csv to use some."
        )
        return {}
    pairs = read(recipe.paraphrases, text_column="text", intent_column="paraphrase")
    known = {text_key(pair.text): pair.intent for pair in pairs}
    found = {text: known[text_key(text)] for text in texts if text_key(text) in known}
    if missing := len(set(texts) - found.keys()):
        warn(
            f"{recipe.paraphrases} has no paraphrase for {missing:,} of {len(texts):,} texts; those stay as they are."
        )
    return found
