"""The two stages after the encoder: index the examples, and calibrate the threshold."""

import numpy as np

from inscope.data import Example
from inscope.model.calibrating import calibrate
from inscope.model.encoder import Encoder
from inscope.model.index import Index
from inscope.model.messages import Messages
from inscope.scoring.calibration import Calibration
from inscope.scoring.features import Features
from inscope.scoring.scorers import SCORERS
from inscope.training.job import Job
from inscope.training.split import Split


def build_index(job: Job, examples: list[Example], features: Features) -> Index:
    """Fit the scorer. A large bank is condensed now, so that the threshold suits the bank that ships."""
    recipe = job.recipe
    index = Index.fit(examples, features, recipe.scorer)
    if recipe.bank_vectors and SCORERS[recipe.scorer].monotone:
        return index.condensed(recipe.bank_vectors)
    return index


def calibrate_index(
    job: Job, encoder: Encoder, index: Index, split: Split, held: Messages
) -> tuple[Index, Calibration]:
    """Set the threshold on the calibration rows. Held-out rows then join the index, if no score can fall."""
    calibration = calibrate(index, split.calibration, held, split.source, job.false_reject)
    if split.source == "hold-out" and SCORERS[index.scorer].monotone:
        joining = encoder.encode([example.text for example in split.calibration])
        embeddings = np.concatenate([index.bank.vectors, joining.embeddings])
        index = Index.fit(index.examples() + split.calibration, Features(embeddings), index.scorer)
    return index, calibration
