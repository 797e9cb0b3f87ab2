"""The product's recipes, by name. The papers' are in `research/`."""

from typing import Any

from inscope.training.recipe import Recipe

# LaCL's paper puts weight 1 on the correlation loss; this is the effective weight in its authors' code.
CORRELATION_WEIGHT = 0.1 / 128

# How the product's models read and score messages, whether or not their encoder is tuned.
FOR_CUSTOMERS: dict[str, Any] = {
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
    **FOR_CUSTOMERS,
)
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

RECIPES = {
    "default": DEFAULT,
    "fast": DEFAULT.with_settings({"student_blocks": 2}),
    "accurate": DEFAULT.with_settings({"encoder": "sentence-transformers/all-MiniLM-L12-v2"}),
    # A message shares no tokens with its translation, and their spelling differs.
    "multilingual": DEFAULT.with_settings({"encoder": MULTILINGUAL, "mend_typos": False, "token_bag": 0}),
    "instant": Recipe(encoder="Xenova/all-MiniLM-L6-v2", **FOR_CUSTOMERS),
}
