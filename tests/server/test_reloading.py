import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from inscope.server.reloading import WatchedModel


@pytest.fixture
def retrained(model, tmp_path):
    """The folder of a model that is told from the first by its budget."""
    model.calibrate(false_reject=0.3).save(tmp_path / "retrained")
    return tmp_path / "retrained"


def budget(watched):
    return watched.current.classifier.summary()["false_reject"]


def test_new_models_are_picked_up_under_load_and_no_request_fails(connect, folder, model, eventually):
    client = connect(threads=2)
    finished = False

    def ask():
        intents = set()
        while not finished:
            intents.add(client.post("/predict", json={"text": "help with my lost card"}).json()["intent"])
        return intents

    with ThreadPoolExecutor(3) as pool:
        askers = [pool.submit(ask) for _ in range(3)]
        try:
            for false_reject in (0.2, 0.3, 0.4):
                model.calibrate(false_reject=false_reject).save(folder)
                eventually(
                    lambda: client.get("/model").json()["false_reject"] == model.summary()["false_reject"]
                )
        finally:
            finished = True
    assert [asker.result() for asker in askers] == [{"card"}] * 3
    eventually(lambda: 'inscope_reloads_total{outcome="loaded"} 3.0' in client.get("/metrics").text)


def test_a_damaged_model_is_reported_while_the_old_one_answers(client, folder, eventually):
    before = client.get("/model").json()["model_id"]
    (folder / "inscope.json").write_text("{")
    assert "inscope.json is not JSON" in eventually(lambda: client.get("/model").json()["reload_error"])
    assert client.get("/model").json()["model_id"] == before
    assert client.post("/predict", json={"text": "help with my lost card"}).json()["intent"] == "card"


def test_a_slow_copy_is_refused_once_and_taken_when_it_is_whole(folder, retrained):
    outcomes = []
    watched = WatchedModel(folder, outcomes.append)
    watched.refresh()
    assert outcomes == []

    shutil.copytree(retrained, folder, dirs_exist_ok=True)
    next(folder.glob("encoder.*")).write_bytes(b"the first few bytes")
    watched.refresh()
    watched.refresh()
    assert (outcomes, budget(watched)) == (["refused"], 0.05)
    assert "does not match its checksum" in watched.error

    shutil.copy(next(retrained.glob("encoder.*")), folder)
    watched.refresh()
    assert (outcomes, budget(watched), watched.error) == (["refused", "loaded"], 0.3, None)


def test_a_folder_that_goes_and_comes_back_changes_nothing(folder, tmp_path):
    outcomes = []
    watched = WatchedModel(folder, outcomes.append)
    folder.rename(tmp_path / "away")
    watched.refresh()
    assert "no such folder" in watched.error
    (tmp_path / "away").rename(folder)
    watched.refresh()
    assert (outcomes, watched.error) == (["refused"], None)


def test_a_link_may_be_pointed_at_another_model(folder, retrained, tmp_path):
    link = tmp_path / "current"
    link.symlink_to(folder)
    watched = WatchedModel(link, lambda _: None)
    link.unlink()
    link.symlink_to(retrained)
    watched.refresh()
    assert budget(watched) == 0.3
