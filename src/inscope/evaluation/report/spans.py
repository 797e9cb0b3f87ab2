"""The messages whose entities are wrong, cut into pieces for the report to mark."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inscope.data import Dataset
from inscope.evaluation.span_metrics import Spanned, span_errors
from inscope.model.prediction import Prediction


class Piece(NamedTuple):
    text: str
    entity: str | None = None  # None between spans
    wrong: bool = False


class SpanMistake(NamedTuple):
    """One message, twice."""

    labelled: list[Piece]
    found: list[Piece]


def span_mistakes(dataset: Dataset, predictions: Sequence[Prediction]) -> list[SpanMistake]:
    mistakes = []
    for text, found in {prediction.text: prediction.entities for prediction in predictions}.items():
        labelled = dataset.spans.get(text, ())
        missed, extra = span_errors(labelled, found)
        if missed or extra:
            mistakes.append(
                SpanMistake(list(_pieces(text, labelled, missed)), list(_pieces(text, found, extra)))
            )
    return mistakes


def _pieces(text: str, spans: Sequence[Spanned], wrong: Sequence[Spanned]) -> Iterator[Piece]:
    end = 0
    for span in spans:
        yield Piece(text[end : span.start])
        yield Piece(text[span.start : span.end], span.entity, span in wrong)
        end = span.end
    yield Piece(text[end:])
