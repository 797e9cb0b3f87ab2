"""Wrong names, no network, gates, dropped downloads and partial caches, against a mock Hub on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import hubs
import pytest
import tiny
from huggingface_hub import constants

from inscope import InscopeError
from inscope.training.encoder_files import fetch

# The Hub's client reads its address once, at import, so the calls run in a process of their own.
CALLS = """
import json, time
time.sleep = lambda seconds: None  # between retries
import inscope
from inscope.training.encoder_files import fetch
from inscope.training.torch.backbone import _load

def error(call, *arguments):
    try:
        call(*arguments)
    except inscope.InscopeError as error:
        return str(error)

print(json.dumps({
    owner: {
        "file": error(fetch, f"{owner}/file", "model.safetensors"),
        "encoder": error(_load, f"{owner}/encoder"),
        "model": error(inscope.load, f"{owner}/model"),
    }
    for owner in ("gated", "dropped", "sound")
}))
"""


def run_against_hub(script, encoder, environment, tmp_path):
    with hubs.running(Path(encoder), "gated", "dropped", "sound") as hub:
        environment = {name: value for name, value in environment.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "DISABLE_SAFETENSORS_CONVERSION": "1",
        }
        return json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment))


def test_a_gate_and_a_dropped_download_are_named(encoder, environment, tmp_path):
    errors = run_against_hub(CALLS, encoder, environment, tmp_path)
    assert errors["sound"]["file"] is errors["sound"]["encoder"] is None
    for kind, message in errors["gated"].items():
        assert f"'gated/{kind}' is gated. Accept its terms" in message
    for kind in ("file", "encoder"):
        assert "download" in errors["dropped"][kind] and "try again" in errors["dropped"][kind]


ABSENT = """
import json, inscope
from inscope.training.encoder_files import fetch
try:
    fetch("sound/encoder", "absent.onnx")
except inscope.InscopeError as error:
    print(json.dumps(str(error)))
"""


def test_an_encoder_that_lacks_a_file_is_not_called_unknown(encoder, environment, tmp_path):
    message = run_against_hub(ABSENT, encoder, environment, tmp_path)
    assert message.startswith("The encoder 'sound/encoder' has no absent.onnx.")


CACHES = """
import json, warnings
import huggingface_hub, inscope
warnings.simplefilter("ignore")
ROWS = [("My balance", "balance"), ("my savings", "balance"), ("a new card", "card"), ("my lost card", "card")]

def score(name, files=()):
    for file in files:
        huggingface_hub.hf_hub_download(name, file)
    try:
        settings = {"max_steps": 1, "scorer": "cosine", "prepare_text": False, "quantise": False, "language": "en"}
        return inscope.train(ROWS, encoder=name, settings=settings).predict("show Me the savings").score
    except inscope.InscopeError as error:
        return str(error)

some = ("config.json", "tokenizer.json", "model.safetensors")
scores = {"empty": score("sound/empty"), "partial": score("sound/partial", some)}
for file in some:
    huggingface_hub.hf_hub_download("sound/stranded", file)
huggingface_hub.constants.HF_HUB_OFFLINE = True
print(json.dumps(scores | {"healed, offline": score("sound/partial"), "partial, offline": score("sound/stranded")}))
"""


def test_a_partial_cache_is_completed_and_never_taken_for_a_whole_one(environment, tmp_path):
    """The tokenizer keeps capitals, which transformers would not guess without tokenizer_config.json."""
    encoder = tiny.make_encoder(tmp_path / "encoder")
    settings = encoder / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"do_lower_case": False}))
    scores = run_against_hub(CACHES, encoder, environment, tmp_path / "cache")
    assert 0 < scores["empty"] == scores["partial"] == scores["healed, offline"]
    assert "tokenizer_config.json of the encoder 'sound/stranded' is not cached" in scores["partial, offline"]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with hubs.running(tmp_path) as empty:
        hubs.connect(empty, tmp_path, monkeypatch)
        yield


def test_an_unknown_name(hub):
    with pytest.raises(InscopeError, match="Unknown encoder 'nobody/nothing'"):
        fetch("nobody/nothing", "config.json")


def test_no_network(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InscopeError, match="not cached, and the Hugging Face Hub cannot be reached"):
        fetch("nobody/nothing", "config.json")
