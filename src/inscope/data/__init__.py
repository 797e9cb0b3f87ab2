"""Labelled messages: reading, checking and splitting them."""

from inscope.data.dataset import Dataset, Example, text_key
from inscope.data.findings import Finding
from inscope.data.readers import Data, as_dataset, read, read_texts

__all__ = ["Data", "Dataset", "Example", "Finding", "as_dataset", "read", "read_texts", "text_key"]
