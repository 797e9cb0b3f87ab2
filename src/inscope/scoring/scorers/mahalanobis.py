"""Mahalanobis scores (Lee et al., 2018): −min over intents of (x − μ)ᵀ Σ⁻¹ (x − μ), with one Σ for all.

LayerNorm makes Σ singular. LaCL shrinks it (Ledoit–Wolf); Tang takes its pseudo-inverse.
"""

from functools import partial

import numpy as np

from inscope.scoring.bank import Matches
from inscope.scoring.features import Floats, Ints
from inscope.scoring.scorers.base import Fitted, Scorer, Scores

NEGLIGIBLE_VARIANCE = 1e-6  # as a share of the largest: below it there is only fp32's rounding


def fit_gaussians(vectors: Floats, labels: Ints, shrink: bool = True) -> Fitted:
    """A map under which the distance is Euclidean, and the intents' means under it."""
    from sklearn.covariance import ledoit_wolf

    vectors = vectors.astype(np.float64)
    means = np.stack([vectors[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    residuals = vectors - means[labels]
    covariance = (
        ledoit_wolf(residuals, assume_centered=True)[0] if shrink else residuals.T @ residuals / len(labels)
    )
    variances, axes = np.linalg.eigh(covariance)
    whitening = axes / np.sqrt(np.where(variances > NEGLIGIBLE_VARIANCE * variances.max(), variances, np.inf))
    return {"whitening": whitening, "means": means @ whitening}


def nearest_gaussian(vectors: Floats, matches: Matches, fitted: Fitted) -> Scores:
    white, means = vectors @ fitted["whitening"], fitted["means"]
    intents = 2 * white @ means.T - np.square(white).sum(axis=1, keepdims=True) - np.square(means).sum(axis=1)
    return Scores(intents.max(axis=1), intents)


def fit_each_layer(layers: Floats, labels: Ints) -> Fitted:
    fits = [fit_gaussians(layer, labels) for layer in _squashed(layers)]
    return {name: np.stack([fit[name] for fit in fits]) for name in fits[0]}


def layer_ensemble(layers: Floats, matches: Matches, fitted: Fitted) -> Scores:
    """Cho et al., Eq. 8: the sum over layers. The last layer names the intent."""
    scores = [
        nearest_gaussian(layer, matches, {name: arrays[depth] for name, arrays in fitted.items()})
        for depth, layer in enumerate(_squashed(layers))
    ]
    return Scores(np.sum([score.in_scope for score in scores], axis=0), scores[-1].intents)


def _squashed(layers: Floats) -> list[Floats]:
    *lower, last = layers.swapaxes(0, 1)
    return [*map(np.tanh, lower), last]


MAHALANOBIS = Scorer(nearest_gaussian, fit_gaussians)
MAHALANOBIS_PINV = Scorer(nearest_gaussian, partial(fit_gaussians, shrink=False), reads="classifier_input")
MAHALANOBIS_ENSEMBLE = Scorer(layer_ensemble, fit_each_layer, reads="layers")
