"""The names that `inscope` exports. Importing them is slow, so `__init__.py` waits for their first use."""

from inscope.api import audit, discover, evaluate, load, train
from inscope.data import Dataset, Example, read
from inscope.errors import InscopeError, InscopeWarning
from inscope.evaluation.audit import Audit
from inscope.evaluation.discovery import Discovery
from inscope.evaluation.evaluation import Evaluation
from inscope.model.classifier import Classifier
from inscope.model.editing import Change
from inscope.model.entities.entity import Entity
from inscope.model.prediction import Candidate, Neighbour, Prediction, Request

__all__ = [
    "Audit",
    "Candidate",
    "Change",
    "Classifier",
    "Dataset",
    "Discovery",
    "Entity",
    "Evaluation",
    "Example",
    "InscopeError",
    "InscopeWarning",
    "Neighbour",
    "Prediction",
    "Request",
    "audit",
    "discover",
    "evaluate",
    "load",
    "read",
    "train",
]
