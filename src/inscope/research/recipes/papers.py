"""The two papers' methods: recipes for MiniLM on a CPU, and the settings that `--paper` applies."""

from inscope.training.recipe import Recipe
from inscope.training.recipes import CORRELATION_WEIGHT


def _with_cross_entropy(
    objective: str, weight: float = 1, temperature: float = 0.05, views: tuple[str, ...] = ("original",)
) -> Recipe:
    objectives = {"cross-entropy": 1, objective: weight}
    return Recipe(head="linear", objectives=objectives, temperature=temperature, views=views)


_METHODS = {
    "lacl": Recipe(
        head="layer-ensemble",
        objectives={"lacl-contrastive": 1, "correlation": CORRELATION_WEIGHT},
        views=("span-mask", "paraphrase+span-mask"),
        batch_size=128,
        learning_rate=2e-4,
    ),
    "cross-entropy": Recipe(head="sequence-classifier", objectives={"cross-entropy": 1}, dropout=None),
    "linear-probe": Recipe(
        head="linear", objectives={"cross-entropy": 1}, freeze="encoder", dropout=0, head_learning_rate=2e-2
    ),
    "doc": Recipe(head="linear", objectives={"one-vs-rest": 1}, scorer="doc", head_learning_rate=1e-2),
    "simcse": _with_cross_entropy("nt-xent", views=("original", "original")),
    "mirror-bert": _with_cross_entropy("nt-xent", temperature=0.04, views=("original", "span-mask")),
    # ConSERT's weight of 0.15 is on the sum of both directions, and nt-xent is their mean.
    "consert": _with_cross_entropy("nt-xent", 0.3, temperature=0.1, views=("token-cutoff", "shuffle")),
    "clim": _with_cross_entropy("projected-nt-xent", views=("original", "paraphrase")),
    "zhou-margin": _with_cross_entropy("margin", 2),
    "zhou-contrastive": _with_cross_entropy("supervised-contrastive", 2, temperature=0.3),
    "zeng": Recipe(
        head="gru",
        first_objectives={"adversarial-contrastive": 1},
        objectives={"cross-entropy": 1},
        temperature=0.1,
        freeze="encoder",
        dropout=0,
        epochs=6,
        batch_size=50,
        head_learning_rate=3e-3,
        weight_decay=0,
    ),
}
PAPER_RECIPES = {name: method.with_settings({"bench_rows": "all"}) for name, method in _METHODS.items()}

_LACL = {
    "encoder": "google-bert/bert-base-uncased",
    "freeze": "nothing",
    "epochs": 40,
    "batch_size": 128,
    "learning_rate": 1e-5,
    "head_learning_rate": 1e-5,
    "warmup": 0,
    "decay": "none",
    "max_gradient_norm": None,
}
_TANG = _LACL | {
    "epochs": 10,
    "batch_size": 64,
    "learning_rate": 2e-5,
    "head_learning_rate": 2e-5,
    "keep": "best",
}

# LaCL states no schedule for its baselines. They use LaCL's, except where their own code sets a value.
PAPER_SCHEDULES: dict[str, dict[str, object]] = dict.fromkeys(PAPER_RECIPES, _LACL) | {
    "cross-entropy": _TANG,
    "linear-probe": _TANG | {"freeze": "encoder", "head_learning_rate": 1e-3},
    "zhou-margin": _LACL | {"batch_size": 32},
    "zhou-contrastive": _LACL | {"batch_size": 32},
    "zeng": _LACL | {"freeze": "encoder", "batch_size": 50, "head_learning_rate": 1e-3},
}
