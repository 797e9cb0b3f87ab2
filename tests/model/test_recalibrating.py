"""Copies are no evidence for a calibration, a far stricter threshold is flagged, and it can be undone."""

import pytest
import tiny
import words

import inscope

pytestmark = pytest.mark.filterwarnings("ignore::inscope.InscopeWarning")

COPIES = {
    "as they are": str,
    "with a full stop": lambda text: f"{text}.",
    "shouted": lambda text: f"  {text.upper()}!! ",
}


def reloaded(model, folder, **options):
    model.save(folder, **options)
    return inscope.load(folder)


@pytest.mark.parametrize("texts", [True, False])
@pytest.mark.parametrize("copy", COPIES)
def test_copies_of_the_examples_are_known_again(bot, tmp_path, texts, copy):
    model = reloaded(bot, tmp_path, texts=texts)
    rows = [(COPIES[copy](text), label) for text, label in words.TRAIN]
    with pytest.raises(inscope.InscopeError, match="no message that is new"):
        model.calibrate(rows)
    _, warned = tiny.with_warnings(inscope.evaluate, model, rows + words.TRAFFIC)
    assert warned == ["The model was trained on 80 of the 120 test rows, which flatters the figures."]


def test_repeats_count_once_in_traffic_and_in_validation_rows(bot, bag):
    text, label = words.TRAFFIC[0]
    rows = words.TRAFFIC + [(text + "!" * (number % 5), label) for number in range(100)]
    _, warned = tiny.with_warnings(bot.calibrate, rows)
    assert "100 repeats" in warned[0]
    assert bot.summary()["false_reject_bound"] == 2 / 41
    validated = inscope.train(
        words.TRAIN, recipe="instant", encoder=bag, valid=rows, settings={"quantise": False}
    )
    assert validated.summary()["calibration_rows"] == len(words.TRAFFIC)


def test_a_far_stricter_threshold_is_flagged(bot):
    easiest = max(words.TRAFFIC, key=lambda row: bot.predict(row[0]).score)
    assert tiny.with_warnings(bot.calibrate, words.TRAFFIC, false_reject=0.4)[1] == []
    _, warned = tiny.with_warnings(bot.calibrate, [easiest], false_reject=0.05)
    assert "rejects 98% of the rows that set the old one" in warned[-1]


def test_a_calibration_can_be_undone_and_redone(saved, cli, tmp_path):
    first = inscope.load(saved).summary()
    assert "Nothing to undo" in cli("calibrate", saved, "--undo").err
    cli("calibrate", saved, tiny.write_csv(tmp_path / "few.csv", words.TRAFFIC[:3]), "--false-reject", 0.5)
    second = inscope.load(saved).summary()
    assert second["threshold"] > first["threshold"]
    cli("calibrate", saved)  # changes nothing, so it must not use up the undo
    for expected in (first, second):
        assert cli("calibrate", saved, "--undo").code == 0
        assert inscope.load(saved).summary() == expected
    assert "takes no data" in cli("calibrate", saved, "--undo", "--false-reject", 0.1).err


def test_undoing_does_not_bring_back_a_bound_that_an_edit_voided(bot):
    bot.calibrate(false_reject=0.1).remove("login")
    assert bot.calibrate(undo=True).summary()["false_reject_bound"] is None


def test_calibration_holds_a_bounded_number_of_scores(bot, tmp_path, monkeypatch):
    monkeypatch.setattr("inscope.model.thresholds.MAX_SCORES", 7 * len(bot.intents))
    model, warned = tiny.with_warnings(reloaded(bot, tmp_path).calibrate, words.TRAFFIC)
    assert model.summary()["calibration_rows"] == 7
    assert any("takes a random 7 of" in str(warning) for warning in warned)
