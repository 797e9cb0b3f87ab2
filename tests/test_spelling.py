"""Typos are mended towards the examples' words, and real words are left alone."""

import pytest
import tiny

import inscope
from inscope.runtime.spelling import Speller

EXAMPLES = ["Reactivate my account", "when is my refund due", "refund the amount", "refund it", "a refill"]
VOCABULARY = {"mount"}


def mend(text):
    return Speller.of(EXAMPLES).mend(text, VOCABULARY.__contains__)


@pytest.mark.parametrize("typo", ["acount", "ccount", "accoun", "acconut", "accountt", "accojnt", "accoiunt"])
def test_each_kind_of_slip_is_mended(typo):
    assert mend(f"My {typo}, please!") == "My account, please!"


@pytest.mark.parametrize(
    "text", ["deactivate", "whey", "mount", "REFUND", "teh", "acount7", "acountü", "zebra"]
)
def test_other_words_stay(text):
    assert mend(text) == text


def test_the_commoner_word_wins():
    texts = ["billing", "filling", "filling"]
    assert Speller.of(texts).mend("illing", VOCABULARY.__contains__) == "filling"
    assert Speller.of([*texts, "billing billing"]).mend("illing", VOCABULARY.__contains__) == "billing"


def test_a_saved_model_mends_typos_without_holding_a_word(model, tmp_path):
    model.save(tmp_path, texts=False)
    mistyped, meant = inscope.load(tmp_path).predict_many(["show me the wether", "show me the weather"])
    assert (mistyped.text, mistyped.score) == ("show me the wether", meant.score)
    assert b"weather" not in next(tmp_path.glob("words.*")).read_bytes()


def test_held_out_rows_lend_no_words(encoder):
    """Or they would be mended better than new messages are, and the threshold would be too high."""
    valid = inscope.Dataset(tuple(inscope.Example(*row) for row in tiny.TRAFFIC))
    model = tiny.train(encoder, valid=valid, settings={"max_steps": 1})
    tokenizer = model._parts.encoder.tokenizer
    assert tokenizer(["plase"]) == tokenizer(["please"])
    assert tokenizer(["explan"]) != tokenizer(["explain"])
