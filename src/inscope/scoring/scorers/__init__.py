"""Features → how far in scope each text is, and its intent. A new scorer is a file and a row here."""

from inscope.scoring.scorers.base import Scorer
from inscope.scoring.scorers.cosine import COSINE, COSINE_ENSEMBLE
from inscope.scoring.scorers.doc import DOC
from inscope.scoring.scorers.kernel import KERNEL
from inscope.scoring.scorers.logits import ENERGY, MAX_LOGIT, negative_entropy, of_softmax, top_probability
from inscope.scoring.scorers.mahalanobis import MAHALANOBIS, MAHALANOBIS_ENSEMBLE, MAHALANOBIS_PINV

SCORERS: dict[str, Scorer] = {
    "cosine": COSINE,
    "kernel": KERNEL,
    "cosine-ensemble": COSINE_ENSEMBLE,
    "mahalanobis": MAHALANOBIS,
    "mahalanobis-ensemble": MAHALANOBIS_ENSEMBLE,
    "mahalanobis-pinv": MAHALANOBIS_PINV,
    "confidence": of_softmax(top_probability),
    "entropy": of_softmax(negative_entropy),
    **{f"odin-{heat}": of_softmax(top_probability, heat) for heat in (10, 100, 1000, 10000)},
    "energy": ENERGY,
    "max-logit": MAX_LOGIT,
    "doc": DOC,
    "mc-confidence": of_softmax(top_probability, reads="sampled_logits"),
    "mc-entropy": of_softmax(negative_entropy, reads="sampled_logits"),
    "mc-odin-1000": of_softmax(top_probability, 1000, reads="sampled_logits"),
}
