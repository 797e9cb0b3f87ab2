from inscope._utils import blocks, reported_blocks


def test_blocks_keep_every_item_in_order_and_read_no_further_than_they_must():
    items = iter(range(5))
    cut = blocks(items, 2)
    assert next(cut) == [0, 1]
    assert next(items) == 2
    assert list(cut) == [[3, 4]]


def test_a_block_is_reported_only_once_the_work_on_it_is_done():
    events = []
    for block in reported_blocks("abcde", 2, "Reading", lambda *report: events.append(report)):
        events.append("".join(block))
    assert events == [
        ("Reading", 0, 5),
        "ab",
        ("Reading", 2, 5),
        "cd",
        ("Reading", 4, 5),
        "e",
        ("Reading", 5, 5),
    ]
