import random
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from inscope.data import Example, text_key
from inscope.data.splits import balanced_sample, canonical, hold_out

EXAMPLES = st.lists(
    st.builds(Example, st.text("abAB ", min_size=1, max_size=3), st.sampled_from("xyz"), st.booleans())
)


@settings(derandomize=True, deadline=None)
@given(EXAMPLES, st.integers(0, 30), st.integers(0, 9))
def test_a_hold_out_shares_no_message_and_empties_no_intent(examples, count, seed):
    examples = canonical(examples)
    kept, held = hold_out(examples, count, seed)
    held_keys = {text_key(example.text) for example in held}
    assert sorted(kept + held) == sorted(examples) and len(held_keys) <= count
    assert held_keys.isdisjoint(text_key(example.text) for example in kept)
    assert {example[1:3] for example in kept} == {example[1:3] for example in examples}
    assert not any(example.out_of_scope for example in held)


def test_intents_are_held_out_in_proportion():
    sizes = {"large": 200, "medium": 40, "small": 10}
    examples = [Example(f"{intent} {n}", intent) for intent, size in sizes.items() for n in range(size)]
    _, held = hold_out(examples, 50, seed=0)
    assert Counter(example.intent for example in held) == {"large": 40, "medium": 8, "small": 2}


LOPSIDED = ["large"] * 100 + ["medium"] * 5 + ["small"] * 2


def test_a_balanced_sample_caps_only_the_large_label_and_draws_anew():
    rng = random.Random(0)
    first, second = (balanced_sample(LOPSIDED, 4, rng) for _ in range(2))
    assert Counter(LOPSIDED[row] for row in first) == {"large": 20, "medium": 5, "small": 2}
    assert len(set(first)) == len(first) and set(first) != set(second)


def test_without_a_limit_a_balanced_sample_is_a_shuffle():
    rows = balanced_sample(LOPSIDED, None, random.Random(0))
    assert rows != sorted(rows) == list(range(len(LOPSIDED)))
