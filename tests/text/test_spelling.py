"""Typos are corrected towards the examples' words, and real words are left alone."""

import itertools
import pickle
from zlib import crc32

import pytest
import tiny

import inscope
from inscope.text.spelling import MAX_RECENT_WORDS, Speller, alphabet_of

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
    ("typo", "corrected"),
    [("umbrela", "umbrella"), ("hose", "house"), ("refnd", "refund"), ("zebr", "zebr"), ("mount", "mount")],
    ids=["everyday", "commoner", "examples first", "unknown", "a word"],
)
def test_failing_the_examples_words_an_everyday_one_is_taken(typo, corrected):
    ranks = {"refind": 1, "mounts": 2, "house": 3, "horse": 4, "umbrella": 5}
    assert (
        Speller().with_words_of(EXAMPLES).correct(typo, {*VOCABULARY, *ranks}.__contains__, lambda: ranks)
        == corrected
    )


def test_an_english_model_mends_a_word_that_its_examples_lack(reception):
    mistyped, meant = reception.predict_many(["bring an umbrela", "bring an umbrella"])
    assert mistyped.score == meant.score != reception.predict("bring an umbzzla").score


def test_a_saved_model_mends_typos_without_holding_a_word(model, tmp_path):
    model.save(tmp_path, texts=False)
    mistyped, meant = inscope.load(tmp_path).predict_many(["show me the wether", "show me the weather"])
    assert (mistyped.text, mistyped.score) == ("show me the wether", meant.score)
    assert b"weather" not in next(tmp_path.glob("words.*")).read_bytes()


def test_held_out_rows_lend_no_words(encoder):
    """Or they would be corrected better than new messages are, and the threshold would be too high."""
    rare = ["zq" + "".join(letters) for letters in itertools.product("abcdefghij", repeat=2)]
    rows = [(f"{text} {word}", intent) for (text, intent), word in zip(tiny.TRAIN, rare, strict=False)]
    model = tiny.train(encoder, rows, settings={"max_steps": 1})
    known = [word for word in rare if crc32(word.encode()) in model.state.encoder.reader.speller.ranks]
    assert len(known) == len(rows) - model.summary()["calibration_rows"] < len(rows)


def test_an_out_of_scope_example_is_not_mended_into_an_intents(encoder):
    model = tiny.train(encoder, [*tiny.TRAIN, ("show me the wether", "out_of_scope")])
    assert model.predict("show me the wether").reason == "out_of_scope_example"


def test_an_added_intent_brings_its_words(model, tmp_path):
    assert model.add(["show me the wether"], ["sheep"]).recalibrate
    model.save(tmp_path)
    answers = inscope.load(tmp_path).predict_many(["show me the wether", "show me the weather"])
    assert [answer.intent for answer in answers] == ["sheep", "weather"]


@pytest.mark.parametrize(
    ("example", "typed", "read"),
    [
        ("Zeige meine Erinnerungen", "zeige meine erinerungen", "Zeige meine Erinnerungen"),
        ("den Wecker löschen", "den WECKER löshcen", "den Wecker löschen"),
        ("отменить заказ", "отмнить закза", "отменить заказ"),
        ("إعرض كل التذكيرات", "إعرض كل التذكرات؟", "إعرض كل التذكيرات؟"),
        ("איפה ההזמנה שלי", "איפה ההזמה שלי", "איפה ההזמנה שלי"),
        ("リマインダーを追加", "新しいリマイダーを追加して", "新しいリマインダーを追加して"),
        ("我的iphone坏了", "我的iphnoe坏了", "我的iphone坏了"),
        ("プリセットを表示", "リセットして", "リセットして"),
        ("ช่วยเปิดไฟหน่อย", "ช่วยปิดไฟหน่อย", "ช่วยปิดไฟหน่อย"),
        ("我想取消订单", "我不想取消订单", "我不想取消订单"),
        ("주문취소해주세요", "주문취소안해주세요", "주문취소안해주세요"),
    ],
)
def test_a_bot_in_another_language_corrects_the_words_of_its_own_script(example, typed, read):
    speller = Speller(alphabet=alphabet_of([example])).with_words_of([example])
    assert speller.correct(typed, lambda word: False) == read


def test_added_texts_do_not_change_how_known_words_are_read():
    speller = Speller(alphabet="aeimnz").with_words_of(["zeige meine Wecker"]).with_words_of(["Meine Pizza"])
    assert speller.correct("meine wecker pizza", lambda word: False) == "meine Wecker Pizza"


def test_recent_words_are_few_and_stay_out_of_a_pickle():
    speller = Speller().with_words_of(["billing"])
    typed = " ".join(map("".join, itertools.permutations("qwxzjk"))) + " illing secretword illing"
    assert speller.correct(typed, lambda word: False) == typed.replace("illing", "billing")
    assert len(speller._recent) <= MAX_RECENT_WORDS
    assert b"secretword" not in (pickled := pickle.dumps(speller))
    assert pickle.loads(pickled).correct("illing", lambda word: False) == "billing"


@pytest.mark.parametrize("word", ["straßenbahn", "будильник", "größenänderungsplänë"])
def test_any_dropped_or_changed_letter_is_restored_whatever_its_width_in_bytes(word):
    speller = Speller(alphabet=alphabet_of([word, "xé"])).with_words_of([word])
    typos = {word[:at] + wrong + word[at + 1 :] for at in range(1, len(word)) for wrong in ("", "x", "é")}
    assert {speller.correct(typo, lambda word: False) for typo in typos} == {word}
