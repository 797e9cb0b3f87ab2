import json

import pytest
import words

import inscope

YES = "voucher ribbon"
pytestmark = pytest.mark.filterwarnings("ignore::inscope.InscopeWarning", "error::RuntimeWarning")


@pytest.fixture
def bot(contextual):
    return inscope.load(contextual)


def test_an_allowed_intent_answers_as_it_would_have(bot):
    free, limited = (bot.predict("parcel courier today", only=only) for only in (None, ["login", "delivery"]))
    assert (limited.intent, limited.score, limited.requests) == ("delivery", free.score, free.requests)
    assert [candidate.intent for candidate in limited.candidates] == ["delivery", "login"]
    assert sum(candidate.confidence for candidate in limited.candidates) == pytest.approx(1)


@pytest.mark.parametrize("only", [["login"], "login", iter(["login", "billing"]), []])
def test_a_message_for_another_intent_is_rejected(bot, only):
    for prediction in bot.predict_many(["parcel courier", "parcel courier today password"], only=only):
        assert (prediction.intent, prediction.reason, prediction.requests) == (None, "ineligible", [])
        assert prediction.score < bot.threshold
        json.dumps(prediction.to_dict(), allow_nan=False)


def test_a_close_second_answers_unless_the_message_is_rejected_anyway(bot):
    pairs = [f"{a} {b}" for a in words.TOPICS["billing"].split() for b in words.TOPICS["login"].split()]
    close = min(bot.predict_many(pairs), key=lambda each: each.candidates[0].confidence)
    second = close.candidates[1].intent
    assert close.in_scope and bot.predict(close.text, only=[second]).intent == second
    bot.calibrate(intent=close.intent, threshold=0.99)
    assert bot.predict(close.text, only=[second]).reason == "low_score"


@pytest.mark.parametrize("text", ["rain snow", "", "?" * 20_000])
def test_what_is_rejected_anyway_keeps_its_reason(bot, text):
    free, limited = bot.predict(text), bot.predict(text, only=["login"])
    assert (limited.intent, limited.reason, limited.score) == (None, free.reason, free.score)


@pytest.mark.parametrize("join", [" and ", ". "])
def test_of_two_requests_the_allowed_one_answers(bot, join):
    text = f"parcel courier tracking today{join}invoice charge"
    prediction = bot.predict(text, only=["billing"])
    assert (prediction.text, prediction.intent) == (text, "billing")
    assert [(text[each.start : each.end], each.intent) for each in prediction.requests] == [
        ("invoice charge", "billing")
    ]


def test_an_unknown_intent_is_an_error_that_lists_the_choices(bot):
    with pytest.raises(inscope.InscopeError, match=r"'biling'\. Choose from: agree, apply, billing"):
        bot.predict_many([], only=["biling"])


@pytest.mark.parametrize("text", [YES, f"{YES} today"])
@pytest.mark.parametrize(
    ("contexts", "intent"),
    [
        ([], "agree"),
        (["pay", "unheard of"], "pay_yes"),
        (["swap"], "agree"),
        (["swap", "MEMBER"], "swap_yes"),
    ],
)
def test_the_contexts_choose_among_intents_that_share_an_example(bot, text, contexts, intent):
    assert bot.predict(text, contexts=contexts).intent == intent


def test_another_contexts_wording_of_a_shared_example_is_understood(bot):
    assert bot.predict("voucher wrapping").intent == "swap_yes"
    assert bot.predict("voucher wrapping", contexts=["pay"]).intent == "pay_yes"


def test_an_intent_answers_only_with_its_contexts_or_with_no_argument(bot):
    answers = [bot.predict("career salary", contexts=given) for given in (None, ["member"], [], ["pay"])]
    assert [each.intent or each.reason for each in answers] == ["apply", "apply", "ineligible", "ineligible"]
    assert bot.predict("career salary", only=["apply"], contexts=[]).intent is None
    assert bot.predict("parcel courier today", contexts=["pay"]).intent == "delivery"


def test_edits_keep_contexts_and_shared_examples(bot, tmp_path):
    added = inscope.Dataset((inscope.Example(YES, "join_yes"),), contexts={"join_yes": frozenset(["join"])})
    assert bot.add(added).removed_examples == 0
    bot.remove("swap_yes")
    bot.calibrate(false_reject=0.1).save(tmp_path / "edited", texts=False)
    edited = inscope.load(tmp_path / "edited")
    assert edited.summary()["contexts"] == ["join", "member", "pay"]
    assert [edited.predict(YES, contexts=[name]).intent for name in ("join", "pay", "")] == [
        "join_yes",
        "pay_yes",
        "agree",
    ]
