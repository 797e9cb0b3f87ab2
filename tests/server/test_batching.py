import asyncio
import threading

import pytest
from fastapi import HTTPException

from inscope.server.batching import Batcher


class HeldModel:
    """Answers only when let go, so that a test decides what is waiting meanwhile."""

    def __init__(self):
        self.batches = []
        self.go = threading.Event()

    def __call__(self, texts, top):
        self.batches.append(texts)
        assert self.go.wait(30)
        if "crash" in texts:
            raise RuntimeError("crashed")
        return [f"{text}:{top}" for text in texts]


def play(*waves, threads=1, cancel=None):
    """Send each wave of (texts, top) while the model is held, then let it go."""
    model = HeldModel()

    async def scenario():
        batcher = Batcher(model, threads)
        running = asyncio.create_task(batcher.run())
        requests = []
        for wave in waves:
            await asyncio.sleep(0.01)
            requests += [asyncio.create_task(batcher.predict(*request)) for request in wave]
            while not model.batches:  # the loop turns while the model is busy
                await asyncio.sleep(0.001)
        await asyncio.sleep(0.01)
        if cancel is not None:
            requests[cancel].cancel()
        model.go.set()
        answers = await asyncio.gather(*requests, return_exceptions=True)
        running.cancel()
        return answers

    return asyncio.run(scenario()), model.batches


def test_a_lone_text_starts_at_once_and_later_ones_share_a_batch():
    answers, batches = play([(["a"], 3)], [(["b"], 3)], [(["c", "d"], 3), (["e"], 10)])
    assert batches == [["a"], ["b", "c", "d"], ["e"]]
    assert answers == [["a:3"], ["b:3"], ["c:3", "d:3"], ["e:10"]]


def test_free_threads_split_the_work():
    _, batches = play([(list("abcdef"), 3)], threads=2)
    assert sorted(batches) == [list("abc"), list("def")]


def test_a_message_does_not_wait_for_the_whole_of_a_long_request():
    _, batches = play([(["bulk"] * 1000, 3)], [(["chat"], 3)])
    assert "chat" in batches[1]


def test_texts_past_the_limit_are_refused_and_the_rest_answered():
    answers, _ = play([(["a"] * 1000, 3)] * 4, [(["b"], 3)])
    assert answers[:4] == [["a:3"] * 1000] * 4
    assert isinstance(answers[4], HTTPException)
    assert answers[4].status_code == 503


@pytest.mark.parametrize(
    ("text", "cancel", "error"), [("crash", None, RuntimeError), ("a", 0, asyncio.CancelledError)]
)
def test_a_failed_or_abandoned_request_does_not_stop_the_next(text, cancel, error):
    (first, second), _ = play([([text], 3)], [(["b"], 3)], cancel=cancel)
    assert isinstance(first, error)
    assert second == ["b:3"]
