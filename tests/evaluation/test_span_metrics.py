from inscope.data.dataset import Span
from inscope.evaluation.span_metrics import SpanScores, span_errors, span_metrics

LABELLED = [[Span(0, 8, "city"), Span(10, 14, "date")], [Span(0, 3, "city")], []]
FOUND = [[Span(0, 3, "city"), Span(4, 8, "city"), Span(10, 14, "date")], [Span(0, 3, "name")], []]


def test_exact_spans_need_the_type_and_both_ends():
    metrics = span_metrics(LABELLED, FOUND)
    assert metrics.overall == SpanScores(1 / 4, 1 / 3, 2 / 7, 3)
    assert metrics.per_type == {
        "city": SpanScores(0, 0, 0, 2),
        "date": SpanScores(1, 1, 1, 1),
        "name": SpanScores(0, None, 0, 0),
    }
    assert span_metrics([[]], [[]]).overall == SpanScores(None, None, None, 0)


def test_an_overlapping_span_counts_once():
    assert span_metrics(LABELLED, FOUND, overlapping=True).overall == SpanScores(2 / 4, 2 / 3, 4 / 7, 3)
    assert span_errors(LABELLED[0], FOUND[0], overlapping=True) == ([], [Span(4, 8, "city")])
    assert span_errors([Span(0, 3, "a")], [Span(3, 5, "a")], overlapping=True)[0] == [Span(0, 3, "a")]
