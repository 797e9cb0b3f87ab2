"""Features → how far in scope each text is, and which intent it has. A new scorer is a file and a row here."""

from inscope.scorers.base import Scorer
from inscope.scorers.cosine import COSINE

SCORERS: dict[str, Scorer] = {
    "cosine": COSINE,
}
