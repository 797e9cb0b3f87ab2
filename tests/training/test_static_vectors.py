"""The recipe `static`: token vectors that answer as the tuned network does, in a model like any other."""

import pickle
from dataclasses import replace

import marked
import numpy as np
import pytest
import tiny
import words

import inscope
from inscope.data import Example
from inscope.model.encoder import OnnxEncoder
from inscope.model.static_encoder import StaticEncoder
from inscope.scoring.features import unit
from inscope.training import static_vectors
from inscope.training.job import Job
from inscope.training.recipes import STATIC

pytestmark = pytest.mark.filterwarnings("ignore::inscope.InscopeWarning")

TEXTS = [text for text, _ in tiny.TRAFFIC]


@pytest.fixture(autouse=True)
def quickly():
    with tiny.few_generic_texts():
        yield


@pytest.fixture(scope="module")
def static(encoder, tmp_path_factory):
    """The folder of a static model with a tagger, a parser and a context."""
    data = marked.dataset([*marked.ROWS, *tiny.TRAIN], contexts={"card": frozenset({"bank"})})
    with tiny.few_generic_texts():
        model = marked.train(encoder, data, "static", settings=tiny.SETTINGS, entities=["number"])
    model.save(folder := tmp_path_factory.mktemp("static"))
    return folder


def distilled(teacher, rows, width=32):
    teacher = OnnxEncoder(teacher.state.encoder.graph, teacher.state.encoder.reader)
    vectors = static_vectors.static_vectors(Job("static", STATIC), teacher, rows, width)
    return teacher, StaticEncoder(vectors, teacher.reader)


def test_the_regressions_bring_the_examples_cosines_nearer_to_the_teachers(model, monkeypatch):
    texts = [text for text, _ in tiny.TRAIN]

    def error():
        teacher, student = distilled(model, [Example(*row) for row in tiny.TRAIN])
        generic = unit(teacher.encode(static_vectors.pleasantries() + static_vectors.others()).embeddings)
        taught = unit(unit(teacher.encode(texts).embeddings) - generic.mean(axis=0))
        own = unit(student.encode(texts).embeddings)
        return np.abs(taught @ taught.T - own @ own.T).mean()

    fitted = error()
    monkeypatch.setattr(static_vectors, "SHARED_RIDGE", 1e9)
    monkeypatch.setattr(static_vectors, "TOKEN_RIDGE", 1e9)
    assert fitted < error() / 2


@pytest.mark.parametrize(("traffic", "stands_out"), [(False, True), (True, False)])
def test_no_vector_betrays_a_word_that_only_a_customer_wrote(bot, monkeypatch, traffic, stands_out):
    rows = [*(Example(*row) for row in words.TRAIN), Example("salary invoice", "billing", traffic=traffic)]
    [[salary], [career]] = bot.state.encoder.reader.tokenizer(["salary", "career"])
    before = distilled(bot, rows)[1].vectors
    monkeypatch.setattr(static_vectors, "UNSEEN_WEIGHT", 0)
    assert distilled(bot, rows)[1].vectors[salary].any() == stands_out

    monkeypatch.undo()
    monkeypatch.setattr(static_vectors, "TOKEN_RIDGE", 1e-2)
    after = distilled(bot, rows)[1].vectors
    moved = 1 - np.vecdot(*(unit(each[[salary, career]].astype(float)) for each in (before, after)))
    assert (moved > 1e-3).tolist() == [stands_out, False]


def test_an_embedding_is_the_exact_sum_of_the_texts_own_tokens_in_any_batch(static):
    encoder = replace(inscope.load(static).state.encoder, token_bag=0)
    sequences = encoder.reader([*TEXTS, "", "savings " * 200])
    sums = [encoder.vectors[tokens[1:-1]].astype(int).sum(axis=0).tolist() for tokens in sequences]
    assert encoder(sequences).embeddings.tolist() == sums
    assert [encoder([tokens]).embeddings[0].tolist() for tokens in sequences] == sums


def test_the_model_has_no_transformer_and_finds_entities(static):
    model = inscope.load(static)
    assert not list(static.glob("encoder.*"))
    found = model.predict("a card from oslo to lima").entities
    assert [(each.text, each.role) for each in found] == [("oslo", "from"), ("lima", "to")]
    assert ("number", "7") in marked.found(model, "help with my 7 lost card")
    assert pickle.loads(pickle.dumps(model)).predict_many(TEXTS) == [model.predict(text) for text in TEXTS]


def test_it_has_a_floor_and_contexts_and_takes_edits(static, tmp_path):
    model = inscope.load(static)
    assert model.threshold >= model.state.calibration.floor > -1
    assert model.predict("help with my lost card", contexts=[]).reason == "ineligible"
    model.add([("zebra juggling quiz", "quiz")])
    model.save(tmp_path)
    assert inscope.load(tmp_path).predict("zebra jugling quiz").nearest[0].similarity > 0.99


def test_learning_distils_it_again(static):
    before = inscope.load(static)
    endings = ["please", "today", "now", "tomorrow"]
    labels = [(f"{text} {ending}", intent) for text, intent in tiny.TRAFFIC for ending in endings]
    learned = inscope.learn(before, words.at_random(labels), max_error=0.1)
    encoder = learned.model.state.encoder
    assert learned.tuned and not np.array_equal(encoder.vectors, before.state.encoder.vectors)
    assert learned.model.summary()["error_budget"]["answers"] > 50
    assert marked.found(learned.model, "the weather in oslo today") == [("city", "oslo")]


@pytest.mark.parametrize(("settings", "width"), [({"token_bag": 0}, 16), ({"token_bag": 0.3}, 16 + 256)])
def test_an_untuned_encoder_is_distilled_too_in_any_order(bag, settings, width):
    model, other = (
        words.train(bag, rows, static_width=16, **settings) for rows in (words.TRAIN, words.TRAIN[::-1])
    )
    assert model.state.encoder.files() == other.state.encoder.files()
    assert model.state.encoder.encode(["rain"]).embeddings.shape == (1, width)
    assert inscope.evaluate(model, words.rows(words.KNOWN, "again")).accuracy == 1
    assert not any(p.in_scope for p in model.predict_many(words.messages("weather")))


def test_a_scorer_of_layers_is_refused_before_tuning(encoder, monkeypatch):
    monkeypatch.setattr("inscope.training.torch.trainer.make_optimiser", None)
    with pytest.raises(inscope.InscopeError, match="reads layers"):
        tiny.train(encoder, recipe="static", settings={"scorer": "cosine-ensemble"})
