"""The packaged stance tagger, on a hotel's messages."""

import pickle
from importlib.resources import files

import hotel
import pytest

from inscope.text.stance import PLAIN, Stance, StanceTagger, _Network, _opened, spelling_of

read = StanceTagger.packaged()


@pytest.mark.parametrize(
    ("refusal", "refused"),
    [
        ("Don't charge my card", "charge my card"),
        ("please do not move us", "move us"),
        ("Thanks. Never wake me early", "wake me early"),
        ("don't proceed with the upgrade", "the upgrade"),
        ("I do not want a taxi", "a taxi"),
        ("we don't really need a cot", "a cot"),
        ("I never asked for an upgrade", "an upgrade"),
        ("there's no need to clean today", "clean"),
        ("I'm not checking out", "checking out"),
        ("I am not interested in the spa", "the spa"),
        ("I'd rather not change rooms", "change rooms"),
        ("I don't want to cancel", "cancel"),
        ("we decided not to extend", "extend"),
        ("you must not share my number", "share my number"),
        ("hold off on booking the table", "booking the table"),
        ("I told you not to call", "call"),
        ("Bitte das Zimmer nicht reinigen", "das Zimmer reinigen"),
        ("Ich brauche kein ruhigeres Zimmer", "Zimmer"),
        ("Melden Sie uns nicht zum Frühstück an", "Frühstück"),
        ("ich habe nicht vor, die Sauna zu buchen", "Sauna zu buchen"),
        ("non ho intenzione di cambiare la camera", "cambiare la camera"),
        ("não pretendo mudar de quarto", "mudar de quarto"),
        ("no quiero cambiar la habitación", "cambiar la habitación"),
        ("ne changez pas ma chambre", "changez ma chambre"),
    ],
)
def test_a_refusal_gives_what_it_refuses(refusal, refused):
    reading = read(refusal)
    assert Stance.REFUSES in reading.stance and refused in reading.affirmed and not reading.asked


@pytest.mark.parametrize(
    "text",
    [
        "book a table",
        "the taxi hasn't come",
        "my key does not work",
        "the lights don't turn on",
        "I don't know my room number",
        "don't remember the wifi password",
        "never received the invoice",
        "what is this fee? never seen it before",
        "I booked a double but never expected bunk beds",
        "I don't want to lose my deposit",
        "I can't open the safe",
        "I'm not getting any hot water",
        "I'm not happy with the room",
        "we won't be able to arrive by six",
        "I don't want the room any more",
        "don't clean it anymore",
        "no towels in the bathroom",
        "why is the heating off",
        "the promo code isn't being applied",
    ],
)
def test_a_complaint_is_no_refusal(text):
    assert Stance.REFUSES not in read(text).stance


@pytest.mark.parametrize("text", ["rain forecast", "pool pass", "luggage drop", "Passwort vergessen"])
def test_keywords_are_no_refusal(text):
    assert Stance.REFUSES not in read(text).stance


@pytest.mark.parametrize(
    ("text", "resumes"),
    [
        ("please unblock my key card", True),
        ("sign me up for the newsletter", True),
        ("Ich möchte den Newsletter abonnieren", True),
        ("turn off auto renew", False),
        ("how do I stop it renewing", False),
        ("I don't want to renew any more", False),
        ("you keep sending me adverts", False),
    ],
)
def test_a_request_resumes_unless_another_word_turns_it_round(text, resumes):
    assert (Stance.RESUMES in read(text).stance) == resumes


@pytest.mark.parametrize(
    "text",
    ["the mug turned up in pieces", "Good morning! The soup came cold", "my key was in my pocket and bent"],
)
def test_a_complaint_in_the_past_tense_is_no_report(text):
    assert Stance.REPORTS not in read(text).stance


def test_most_ordinary_messages_are_not_tagged(monkeypatch):
    tagged, chances = [], _Network.chances
    monkeypatch.setattr(_Network, "chances", lambda *given: tagged.append(1) or chances(*given))
    plain = [text for text, intent in hotel.TRAIN if intent not in ("cancel", "opt_out")]
    assert {read(text) for text in plain} == {PLAIN} and len(tagged) < len(plain) / 4


def test_a_copy_of_the_tagger_looks_its_graph_up_once():
    """Each look-up compares megabytes, which takes longer than a static model's whole answer."""
    expected, copy = read("don't book it"), pickle.loads(pickle.dumps(read))
    hits = _opened.cache_info().hits
    assert [copy("don't book it") for _ in range(3)] == [expected] * 3
    assert _opened.cache_info().hits == hits + 1


def test_a_long_message_does_not_hide_a_refusal_from_the_gate():
    story = "We arrived on Monday and the view is lovely. "
    assert "charge my card" in read(f"{story * 3}Don't charge my card. {story * 3}").affirmed


def test_a_correction_is_cut_where_its_request_begins():
    text = "I don't want a taxi I want the shuttle"
    reading = read(text)
    assert (reading.affirmed, reading.asked) == ("a taxi", "I want the shuttle")
    assert [text[place.start : place.stop] for place in reading.refusals] == ["I don't want a taxi"]


@pytest.mark.parametrize(
    ("text", "language", "word"),
    [("yes, book it", "en", "yes"), ("nein, bitte nicht buchen", "de", "nein"), ("book it", "en", None)],
)
def test_a_reply_comes_to_one_word_of_the_bots_language(text, language, word):
    assert read(text).reply(language) == word


def test_only_a_conjunction_inside_a_request_joins():
    text = "dim the sauna and pool lights"
    assert read.joins(text) == [text.index("and")]
    assert read.joins("dim the lights and I need a taxi") == []


@pytest.mark.parametrize(
    "text", ["", " ", "?!", "😀", "予約をキャンセル", "_", "\u0301", "no " * 3000, "\ud800 don't"]
)
def test_a_text_with_no_request_refuses_nothing(text):
    assert read(text).stance == PLAIN.stance and read.joins(text) == []


def test_a_word_is_known_however_it_is_typed():
    assert set(map(spelling_of, ["DON'T", "don’t", "don´t", "dont", "ｄｏｎｔ"])) == {"dont"}


def test_the_tagger_takes_under_3_mb():
    assert len(files("inscope.text").joinpath("stance.onnx").read_bytes()) < 3_000_000
