"""A model's card, and loading by Hub id from a mock Hub on loopback."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import hubs
import pytest
import tiny
from huggingface_hub import ModelCard, constants
from markdown_it import MarkdownIt

import inscope
from inscope import InscopeError

RELEASED = Path(__file__).parents[1] / "fixtures" / "format-1"
LOAD = """
import os, sys
def audit(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.addaudithook(audit)
import inscope.cli.commands
inscope.load(sys.argv[1]).predict("hi")
print(*sys.modules)
"""


@pytest.fixture
def model():
    return inscope.load(RELEASED)


@pytest.fixture
def hub(model, tmp_path, monkeypatch):
    model.save(tmp_path / "pushed")
    monkeypatch.chdir(tmp_path)
    with hubs.running(tmp_path / "pushed", "acme/bot") as running:
        hubs.connect(running, tmp_path / "cache", monkeypatch)
        yield running


def test_a_hub_id_loads_and_then_loads_offline(hub, model, cli, monkeypatch):
    assert inscope.load("acme/bot").predict("my card") == model.predict("my card")
    assert len(hub.sent) == 9 and not any(path.endswith("README.md") for path in hub.sent)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert cli("predict", "acme/bot", "my card") == cli("predict", RELEASED, "my card")
    with pytest.raises(InscopeError, match="no such folder, and it cannot be fetched"):
        inscope.load("acme/other")


def test_a_new_push_is_followed_unless_a_revision_is_named(hub, model, tmp_path):
    first = inscope.load("acme/bot").threshold
    model.calibrate(false_reject=0.5, coverage=0).save(tmp_path / "again")
    hub.revisions = {"v1": hub.revisions["main"], "main": tmp_path / "again"}
    assert inscope.load("acme/bot").threshold == model.threshold != first
    assert inscope.load("acme/bot@v1").threshold == first


def test_serve_is_given_the_downloaded_folder(hub, model, cli, monkeypatch):
    served = []
    monkeypatch.setattr("inscope.server.running.serve", lambda settings, *_: served.append(settings.model))
    assert cli("serve", "acme/bot").code == 0
    assert inscope.load(served[0]).summary() == model.summary()


@pytest.mark.parametrize(
    ("name", "message"),
    [("acme/bto", "shows nothing"), ("acme/bot@v9", "shows nothing"), ("acme/bot@bare", "no inscope.json")],
)
def test_what_the_hub_lacks_is_named(hub, tmp_path, name, message):
    hub.revisions["bare"] = tmp_path
    with pytest.raises(InscopeError, match=f"No model at {name}: .*{message}"):
        inscope.load(name)


def test_a_mistyped_folder_and_an_edit_never_ask_the_hub(hub, cli):
    for name in ("pushed/typo", "./acme/bot", "bot", "acme/bot/deeper"):
        assert "no such folder. Give a folder" in cli("predict", name, "hello").err
    with pytest.raises(InscopeError, match="no such folder"):
        inscope.load(Path("acme/bot"))
    for edit in (["calibrate", "acme/bot"], ["remove", "acme/bot", "card"], ["add", "acme/bot", "more.csv"]):
        run = cli(*edit)
        assert run.code == 1 and "cannot be changed in place" in run.err
    assert hub.asked == 0 and not Path("acme").exists()


def test_loading_a_folder_imports_no_extra_and_leaves_telemetry_off(environment):
    del environment["ORT_DISABLE_TELEMETRY"]
    out = subprocess.check_output([sys.executable, "-c", LOAD, RELEASED], env=environment, text=True)
    assert not {"huggingface_hub", "sklearn", "ray", "pyarrow", "torch", "inscope.research"} & set(
        out.split()
    )


@pytest.mark.parametrize(("encoder", "base"), [("acme/encoder", "acme/encoder"), ("/home/me/encoder", None)])
def test_the_card_has_front_matter_and_no_example(model, tmp_path, encoder, base):
    origin = model.state.origin.model_copy(update={"settings": {"encoder": encoder}})
    inscope.Classifier(replace(model.state, origin=origin)).save(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    assert (card.data.library_name, card.data.pipeline_tag) == ("inscope", "text-classification")
    assert card.data.base_model == base
    assert f"under {model.threshold:.3f}" in card.text and '"weather": 28' in card.text
    assert model.texts and not any(text in card.content for text in [*model.texts, "/home/me"])


def test_a_label_stays_text_in_the_card(model, tmp_path):
    tiny.with_warnings(model.add, ["zebra quiz"], ["x\n```\n<script>alert(1)</script> ![](y) {z}"])
    model.save(tmp_path)
    page = MarkdownIt().render(ModelCard.load(tmp_path / "README.md").text)
    assert "&lt;script&gt;" in page and "<script" not in page and "<img" not in page


def test_the_card_follows_the_model_until_it_is_edited(model, tmp_path):
    card = tmp_path / "README.md"
    model.save(tmp_path)
    card.write_bytes(card.read_bytes().replace(b"\n", b"\r\n"))
    model.calibrate(false_reject=0.5, coverage=0).save(tmp_path)
    ours = card.read_bytes()
    assert b"budget of 50%" in ours
    for edited in (ours + b"Ask Ana.\n", ours.replace(b"# An", b"# Our"), b"\xff"):
        card.write_bytes(edited)
        inscope.load(tmp_path).calibrate(false_reject=0.3).save(tmp_path)
        assert card.read_bytes() == edited


def test_a_card_that_cannot_be_written_does_not_fail_the_save(model, tmp_path):
    model.save(tmp_path)
    (tmp_path / "README.md").unlink()
    (tmp_path / "README.md").mkdir()
    with pytest.warns(inscope.InscopeWarning, match="saved, but not its card"):
        model.save(tmp_path, texts=False)
    assert inscope.load(tmp_path).texts == []
