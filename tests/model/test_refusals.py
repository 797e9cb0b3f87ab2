"""A message that says not to do something is no request to do it, unless the bot's own examples say so."""

import hotel
import pytest
import tiny

import inscope
from inscope.text.stance import Reading, Stance, StanceTagger


@pytest.mark.parametrize(
    "text",
    [
        "please don't cancel my booking",
        "I don’t want to cancel my reservation",
        "pls dont cancel the booking",
        "Everyone slept badly. Do not cancel our booking. It has rained since Sunday.",
        "I changed my mind about the wish to cancel my booking",
        "Do not, under any circumstances, cancel my booking",
        "cancel the reservation? no way",
    ],
)
def test_a_refusal_is_rejected_as_one_and_names_what_it_refuses(reception, text):
    prediction = reception.predict(text)
    assert (prediction.intent, prediction.reason) == (None, "refusal")
    assert prediction.candidates[0].intent == "cancel"


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("I can't cancel my booking", "cancel"),
        ("don't you have fresh towels?", "towels"),
        ("don't forget to bring towels", "towels"),
    ],
)
def test_a_request_with_a_negation_keeps_its_intent(reception, text, intent):
    assert reception.predict(text).intent == intent


@pytest.mark.parametrize(
    "text",
    [
        "Don't cancel my booking, bring towels",
        "I don't want to cancel my booking I want fresh towels",
        "bring towels instead of the breakfast buffet",
        "never mind the breakfast buffet, we need towels",
    ],
)
def test_a_correction_gets_only_what_it_asks_for(reception, text):
    prediction = reception.predict(text)
    assert [prediction.intent, *(request.intent for request in prediction.requests)] == ["towels", "towels"]


@pytest.mark.parametrize("text", ["don't mail me newsletters", "I don't want adverts"])
def test_an_opt_out_intent_keeps_its_negations(reception, text):
    assert StanceTagger.packaged()(text).affirmed and text not in reception.texts
    assert reception.predict(text).intent == "opt_out"


def test_an_opt_out_intent_does_not_take_the_refusal_of_another_intent(reception):
    prediction = reception.predict("I don't want fresh towels")
    assert (prediction.reason, prediction.candidates[0].intent) == ("refusal", "towels")


@pytest.mark.parametrize(
    ("beside", "intent"), [("the towels got snow", None), ("bring fresh towels to my room", "towels")]
)
def test_a_reason_on_the_refused_topic_is_no_request(reception, monkeypatch, beside, intent):
    assert reception.predict(beside).score > reception.state.index.settings.min_correction_score
    reading = Reading(Stance.REFUSES, "bring fresh towels", beside)
    monkeypatch.setattr(StanceTagger, "__call__", lambda _, text: reading)
    assert reception.predict(f"don't bring fresh towels {beside}").intent == intent


def test_a_refusal_that_is_an_example_keeps_its_intent(english):
    model = hotel.train(english, [*hotel.TRAIN, ("don't cancel my booking", "keep")])
    assert [model.predict(text).intent for text in ("don't cancel my booking", "cancel my booking")] == [
        "keep",
        "cancel",
    ]


def test_an_intent_for_refusing_takes_the_rewordings_of_its_examples(english):
    keeping = ["don't cancel my booking", "please don't cancel the booking", "do not cancel our reservation"]
    model = hotel.train(english, [*hotel.TRAIN, *((text, "keep") for text in keeping)])
    assert model.predict("don't cancel the booking for tonight").intent == "keep"


def test_one_refusal_among_an_undoing_intents_examples_lets_no_other_in(english):
    model = hotel.train(english, [*hotel.TRAIN, ("never cancel my booking", "cancel")])
    assert model.predict("please don't cancel my booking").reason == "refusal"


def test_a_refusal_that_is_nearest_to_an_out_of_scope_example_is_still_rejected(english):
    model = hotel.train(english, [*hotel.TRAIN, ("please don't cancel the snow", "out_of_scope")])
    prediction = model.predict("please don't cancel booking")
    assert prediction.reason == "out_of_scope_example" and prediction.score < 0


def test_an_added_refusal_teaches_its_intent_to_take_others_even_without_texts(english, tmp_path):
    model, text = hotel.train(english), "I don't want fresh towels in my room"
    assert model.predict(text).reason == "refusal"
    model.add([("don't bring fresh towels to my room", "towels")])
    model.save(tmp_path, texts=False)
    assert inscope.load(tmp_path).predict(text).intent == "towels"


def test_an_intent_that_takes_exclusions_does_not_take_its_own_refusal(english):
    rows = ["find a recipe", "find me a recipe for dinner", "I don't want cheese in the recipe"]
    model = hotel.train(english, [*hotel.TRAIN, *((text, "recipe") for text in rows)])
    assert model.predict("no cheese in the recipe please").intent == "recipe"
    assert model.predict("I don't want you to find a recipe").reason == "refusal"


def test_the_opposite_of_an_intent_is_a_refusal_until_the_bot_has_an_example_of_it(english):
    joining = [
        (f"{verb} the weekly news", "news") for verb in ("sign me up for", "send me", "I want", "add me to")
    ]
    text = "please unsubscribe me from the weekly news"
    prediction = hotel.train(english, [*hotel.TRAIN, *joining]).predict(text)
    assert (prediction.reason, prediction.candidates[0].intent) == ("refusal", "news")
    both_ways = [*hotel.TRAIN, *joining, ("cancel the weekly news", "news")]
    assert hotel.train(english, both_ways).predict(text).intent == "news"


def test_resuming_is_the_opposite_of_an_intent_that_only_undoes(english):
    text = "please restore my booking"
    prediction = hotel.train(english).predict(text)
    assert (prediction.reason, prediction.candidates[0].intent) == ("refusal", "cancel")
    both_ways = hotel.train(english, [*hotel.TRAIN, ("restore the reservation", "cancel")])
    assert both_ways.predict(text).intent == "cancel"


def test_resuming_is_no_opposite_of_other_intents(reception):
    text = "please renew my fresh towels"
    assert Stance.RESUMES in StanceTagger.packaged()(text).stance
    assert reception.predict(text).intent == "towels"


@pytest.mark.parametrize("plenty", [False, True])
def test_a_static_model_does_not_take_an_examples_words_in_another_order_for_it(english, monkeypatch, plenty):
    if plenty:
        monkeypatch.setattr("inscope.training.encoder_stages.ridge_weight", lambda sizes: 0)
    mirrored = [
        ("move from the bathroom to my room", "towels"),
        ("move from my room to the bathroom", "greet"),
    ]
    rows = [*hotel.TRAIN, *mirrored, ("don't bring towels, cancel my booking", "cancel")]
    with tiny.few_generic_texts():
        model = hotel.train(english, rows, static_width=64)
    assert model.predict("don't cancel my booking, bring towels").intent == "towels"
    assert [model.predict(f"please {text}").intent for text, _ in mirrored] == ["towels", "greet"]


def test_undoing_in_one_request_does_not_make_another_an_opposite(reception):
    assert reception.predict("What time is breakfast? Also, turn off the music").intent == "breakfast"


def test_a_report_of_a_thing_done_asks_for_nothing(english):
    paying = [(f"{start} the bill", "pay") for start in ("pay", "can I pay", "get the bill paid,", "settle")]
    model = hotel.train(english, [*hotel.TRAIN, *paying])
    assert model.predict("my wife already paid the bill").intent is None
    assert model.predict("my wife wants the bill paid").intent == "pay"


@pytest.fixture(scope="module")
def asking(english, tmp_path_factory):
    replies = [
        f"{text},{topic}_{reply},{topic}-followup"
        for topic in ("cancel", "towels")
        for reply, texts in (("yes", ["yes", "sure", "go ahead"]), ("no", ["no", "nope", "not now"]))
        for text in texts
    ]
    path = tmp_path_factory.mktemp("replies") / "bot.csv"
    path.write_text("\n".join(["text,intent,contexts", *(f"{t},{i}," for t, i in hotel.TRAIN), *replies]))
    return hotel.train(english, path)


@pytest.mark.parametrize(
    ("text", "context", "intent"),
    [
        ("yes, cancel the booking", "cancel-followup", "cancel_yes"),
        ("no, don't cancel the booking", "cancel-followup", "cancel_no"),
        ("don't cancel the booking, bring fresh towels", "cancel-followup", "towels"),
        ("yes, don't cancel the booking", "cancel-followup", None),
        ("yes, cancel the booking", "towels-followup", "cancel"),
        ("no, don't cancel the booking", "", None),
    ],
)
def test_a_reply_that_repeats_the_question_is_a_yes_or_a_no(asking, text, context, intent):
    prediction = asking.predict(text, contexts=[context])
    assert (prediction.text, prediction.intent) == (text, intent)


def test_a_saved_model_keeps_its_own_tagger(reception, tmp_path, monkeypatch):
    reception.save(tmp_path)
    monkeypatch.setattr(StanceTagger, "packaged", None)
    assert inscope.load(tmp_path).predict("please don't cancel my booking").reason == "refusal"
