"""Setting rows aside, so that the threshold comes from messages that the encoder was not tuned on."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

from inscope.data.dataset import Example, text_key


def canonical(examples: Iterable[Example]) -> list[Example]:
    """Each example once, in an order that owes nothing to the file's: by intent, out-of-scope ones last."""
    distinct = {(example.out_of_scope, example.intent, example.text) for example in examples}
    return [Example(text, intent, out_of_scope) for out_of_scope, intent, text in sorted(distinct)]


def hold_out(examples: Sequence[Example], count: int, seed: int) -> tuple[list[Example], list[Example]]:
    """Split into (kept, held), holding up to `count` in-scope messages, from each intent in proportion.

    Copies of a message stay on one side. An intent keeps at least half of its messages, and a message
    under two labels is never held.
    """
    labels = defaultdict(set)
    for example in examples:
        labels[text_key(example.text)].add((example.intent, example.out_of_scope))
    messages = defaultdict(list)
    for key, ((intent, out_of_scope), *others) in sorted(labels.items()):
        if not out_of_scope and not others:
            messages[intent].append(key)

    rng = random.Random(seed)
    queue = []
    for keys in messages.values():
        offset = rng.random()  # gives small intents their fair chance of a place
        queue += [
            ((place + offset) / len(keys), key) for place, key in enumerate(rng.sample(keys, len(keys) // 2))
        ]
    held = {key for _, key in sorted(queue)[:count]}
    return (
        [example for example in examples if text_key(example.text) not in held],
        [example for example in examples if text_key(example.text) in held],
    )
