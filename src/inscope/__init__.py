"""An intent classifier that knows when a message is out of scope.

The names here are the public interface. The modules behind them may change.
"""

from inscope.api import evaluate, load, train
from inscope.data import Dataset, Example, read
from inscope.errors import InscopeError, InscopeWarning
from inscope.review.evaluation import Evaluation
from inscope.runtime.classifier import Classifier
from inscope.runtime.editing import Change
from inscope.runtime.prediction import Candidate, Neighbour, Prediction

__all__ = [
    "Candidate",
    "Change",
    "Classifier",
    "Dataset",
    "Evaluation",
    "Example",
    "InscopeError",
    "InscopeWarning",
    "Neighbour",
    "Prediction",
    "evaluate",
    "load",
    "read",
    "train",
]
