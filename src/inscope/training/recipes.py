"""The product's recipes, by name. The papers' are in `research/`."""

from inscope.training.recipe import Recipe

# LaCL's paper puts weight 1 on the correlation loss; this is the effective weight in its authors' code.
CORRELATION_WEIGHT = 0.1 / 128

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
    bank_vectors=3000,
    mend_typos=True,
)
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

RECIPES = {
    "default": DEFAULT,
    "accurate": DEFAULT.with_settings({"encoder": "sentence-transformers/all-MiniLM-L12-v2"}),
    "multilingual": DEFAULT.with_settings({"encoder": MULTILINGUAL, "mend_typos": False}),
    "instant": Recipe(encoder="Xenova/all-MiniLM-L6-v2"),
}
