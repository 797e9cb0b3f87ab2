"""The entry points that `api.py` uses: resolve a paper's recipe, and train or open a generative model."""

from inscope.data import Dataset
from inscope.research.generative import pipeline as generative
from inscope.research.generative.storage import open_encoder
from inscope.research.recipes import resolve
from inscope.training import pipeline
from inscope.training.job import Job
from inscope.training.recipe import Recipe
from inscope.training.split import Split

__all__ = ["open_encoder", "resolve", "train"]


def train(
    job: Job, dataset: Dataset, valid: Dataset | None = None, split: Split | None = None
) -> pipeline.Trained:
    """Train any recipe, generative or not."""
    return (pipeline if type(job.recipe) is Recipe else generative).train(job, dataset, valid, split)
