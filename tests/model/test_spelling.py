"""Typos are mended towards the examples' words, and real words are left alone."""

import itertools
from zlib import crc32

import pytest
import tiny

import inscope
from inscope.model.spelling import MAX_EVERYDAY_RANK, Speller

EXAMPLES = ["Reactivate my account", "when is my refund due", "refund the amount", "refund it", "a refill"]
VOCABULARY = {"mount"}


def correct(text):
    return Speller().with_words_of(EXAMPLES).correct(text, VOCABULARY.__contains__)


@pytest.mark.parametrize("typo", ["acount", "ccount", "accoun", "acconut", "accountt", "accojnt", "accoiunt"])
def test_each_kind_of_slip_is_mended(typo):
    assert correct(f"My {typo}, please!") == "My account, please!"


@pytest.mark.parametrize(
    "text", ["deactivate", "whey", "mount", "REFUND", "teh", "acount7", "acountü", "zebra"]
)
def test_other_words_stay(text):
    assert correct(text) == text


def test_the_commoner_word_wins():
    texts = ["billing", "filling", "filling"]
    assert Speller().with_words_of(texts).correct("illing", VOCABULARY.__contains__) == "filling"
    assert (
        Speller().with_words_of([*texts, "billing billing"]).correct("illing", VOCABULARY.__contains__)
        == "billing"
    )


@pytest.mark.parametrize(
    ("typo", "mended"),
    [("umbrela", "umbrella"), ("hose", "house"), ("refnd", "refund"), ("zebr", "zebr"), ("mount", "mount")],
    ids=["everyday", "commoner", "examples first", "rare", "a word"],
)
def test_failing_the_examples_words_an_everyday_one_is_taken(typo, mended):
    ranks = {"refind": 1, "mounts": 2, "house": 3, "horse": 4, "umbrella": 5, "zebra": MAX_EVERYDAY_RANK}
    assert Speller().with_words_of(EXAMPLES).correct(typo, VOCABULARY.__contains__, ranks.get) == mended


def test_an_english_model_mends_a_word_that_its_examples_lack(reception):
    mistyped, meant = reception.predict_many(["bring an umbrela", "bring an umbrella"])
    assert mistyped.score == meant.score != reception.predict("bring an umbzzla").score


def test_a_saved_model_mends_typos_without_holding_a_word(model, tmp_path):
    model.save(tmp_path, texts=False)
    mistyped, meant = inscope.load(tmp_path).predict_many(["show me the wether", "show me the weather"])
    assert (mistyped.text, mistyped.score) == ("show me the wether", meant.score)
    assert b"weather" not in next(tmp_path.glob("words.*")).read_bytes()


def test_held_out_rows_lend_no_words(encoder):
    """Or they would be mended better than new messages are, and the threshold would be too high."""
    rare = ["zq" + "".join(letters) for letters in itertools.product("abcdefghij", repeat=2)]
    rows = [(f"{text} {word}", intent) for (text, intent), word in zip(tiny.TRAIN, rare, strict=False)]
    model = tiny.train(encoder, rows, settings={"max_steps": 1})
    known = [word for word in rare if crc32(word.encode()) in model._state.encoder.tokenizer.speller.ranks]
    assert len(known) == len(rows) - model.summary()["calibration_rows"] < len(rows)


def test_an_out_of_scope_example_is_not_mended_into_an_intents(encoder):
    model = tiny.train(encoder, [*tiny.TRAIN, ("show me the wether", "out_of_scope")])
    assert model.predict("show me the wether").reason == "out_of_scope_example"


def test_an_added_intent_brings_its_words(model, tmp_path):
    assert model.add(["show me the wether"], ["sheep"]).recalibrate
    model.save(tmp_path)
    answers = inscope.load(tmp_path).predict_many(["show me the wether", "show me the weather"])
    assert [answer.intent for answer in answers] == ["sheep", "weather"]
