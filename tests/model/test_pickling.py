"""A Classifier goes wherever Python objects do."""

import copy
import multiprocessing
import pickle

import joblib
import pytest
import tiny
import words

import inscope

pytestmark = pytest.mark.filterwarnings("ignore::inscope.InscopeWarning")

TEXTS = ["invoice fee today", "rain snow", "parcel courier, please. refund today", ""]


def through_joblib(model, folder):
    joblib.dump(model, folder / "model.joblib")
    return joblib.load(folder / "model.joblib")


@pytest.mark.parametrize(
    "copied",
    [
        lambda model, _: pickle.loads(pickle.dumps(model)),
        lambda model, _: copy.deepcopy(model),
        through_joblib,
    ],
)
def test_a_copy_answers_alike_and_is_edited_apart(bot, tmp_path, copied):
    twin = copied(bot, tmp_path)
    assert twin.predict_many(TEXTS) == bot.predict_many(TEXTS)
    twin.remove("login")
    assert bot.intents == list(words.KNOWN)


def test_another_process_answers_alike(bot):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(inscope.Classifier.predict_many, (bot, TEXTS)) == bot.predict_many(TEXTS)


def test_a_generative_model_survives_too(decoder):
    model = tiny.train(decoder, recipe="generative", settings={"max_steps": 0})
    assert pickle.loads(pickle.dumps(model)).predict("my savings") == model.predict("my savings")
