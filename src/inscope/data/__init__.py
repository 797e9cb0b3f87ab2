"""Labelled messages: reading, checking and splitting them."""

from inscope.data.dataset import Dataset, Example, text_key
from inscope.data.readers import Data, as_dataset, read

__all__ = ["Data", "Dataset", "Example", "as_dataset", "read", "text_key"]
