"""The install for serving only. `make test-deployment` builds it from the wheel, and runs these tests on it."""

import json
import os
import re
import subprocess
import tomllib
from importlib.metadata import requires
from pathlib import Path

import httpx2
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import inscope
from inscope.cli.commands import COMMANDS
from inscope.errors import NOT_FOR_SERVING

ROOT = Path(__file__).parents[1]
MODELS = sorted(manifest.parent for manifest in ROOT.glob("tests/fixtures/*/inscope.json"))
MAX_BYTES = 200_000_000
OFFLINE = {"HF_HUB_OFFLINE": "1"}
TEXTS = [
    "pls bring towles",
    "please don't cancel my booking",
    "cancel my booking and also bring fresh towels to my room",
    "the dog ate a sandwich",
    "meine Buchung stornieren",
]
# These are dependencies of packages in the list, which import them only for what inscope does not call.
NEVER_IMPORTED = {"coloredlogs", "flatbuffers", "huggingface-hub", "packaging", "protobuf", "sympy"}


def names(lines):
    """The packages that these requirements ask for on this platform."""
    requirements = map(Requirement, filter(None, (re.split("#|^-", line)[0].strip() for line in lines)))
    return {canonicalize_name(r.name) for r in requirements if not r.marker or r.marker.evaluate()}


def test_the_list_follows_the_projects_dependencies():
    """Its versions are those of constraints.txt, which pip holds to the project's ranges in every `make`."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = names((ROOT / "requirements-serve.txt").read_text().splitlines())
    base = names(project["dependencies"])
    assert base - listed == set(NOT_FOR_SERVING.values())
    direct = base | names(project["optional-dependencies"]["serve"])
    indirect = names(line for package in listed for line in requires(package) or ())
    assert listed == (direct | indirect) - {*NOT_FOR_SERVING.values(), *NEVER_IMPORTED, "uvloop"}
    assert listed <= names((ROOT / "constraints.txt").read_text().splitlines())


@pytest.fixture(scope="module")
def installed():
    if not (folder := os.environ.get("INSCOPE_SERVING_ENV")):
        pytest.skip("run `make test-deployment` to test the install for serving")
    return Path(folder)


@pytest.fixture
def start(installed, tmp_path):
    """Start one of that install's programs, in an empty folder and with none of this process's variables."""
    processes = []

    def started(program, *arguments, output=subprocess.PIPE):
        command = map(str, [installed / "bin" / program, *arguments])
        pipes = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=OFFLINE, encoding="utf-8", **pipes))
        return processes[-1]

    yield started
    for process in processes:
        process.terminate()
        process.wait()


def check_answers(answers, folder, texts):
    """They must be the full install's. Numbers and dates are set aside, since they need the `entities` extra."""
    model = inscope.load(folder)
    parsed = model.state.extractor.parsers.kinds if model.state.extractor else {}
    for answer, expected in zip(answers, model.predict_many(texts), strict=True):
        expected = expected.to_dict()
        for each in (answer, expected):
            each["entities"] = [entity for entity in each["entities"] if entity["entity"] not in parsed]
        for field in ("text", "intent", "reason", "entities"):
            assert answer[field] == expected[field]
        assert answer["score"] == pytest.approx(expected["score"], abs=5e-3)


def test_it_is_under_200_mb_with_its_bytecode(installed):
    files = [path for path in installed.rglob("*") if path.is_file() and not path.is_symlink()]
    assert any(path.match("inscope/__pycache__/*.pyc") for path in files)
    assert sum(path.stat().st_size for path in files) < MAX_BYTES


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: folder.name)
def test_it_serves_a_model_of_every_format_and_kind(folder, start, tmp_path, eventually):
    marked = json.loads((ROOT / "tests/fixtures/format-2-entities.json").read_text())
    texts, log = [*TEXTS, *(text for text, *_ in marked)], tmp_path / "output"
    with log.open("w") as output:
        server = start("inscope", "serve", folder, "--port", 0, "--log", "decisions.jsonl", output=output)

    def address():
        assert server.poll() is None, log.read_text()
        return re.search(r"http://127\.0\.0\.1:\d+", log.read_text())

    with httpx2.Client(base_url=eventually(address)[0], trust_env=False, timeout=60) as client:
        check_answers(client.post("/predict", json={"texts": texts}).json(), folder, texts)
        assert client.post("/model/parse", json={"text": texts[0]}).status_code == 200
        for route in ("/", "/health", "/model", "/metrics", "/openapi.json"):
            assert client.get(route).status_code == 200


def test_it_predicts_from_a_pipe_and_in_python(start):
    folder = ROOT / "tests/fixtures/format-3"
    out, _ = start("inscope", "predict", folder, "--input", "-", "--json").communicate("\n".join(TEXTS))
    check_answers(map(json.loads, out.splitlines()), folder, TEXTS)
    program = f"import inscope; print(inscope.load({str(folder)!r}).predict({TEXTS[0]!r}).intent)"
    assert start("python", "-c", program).communicate()[0] == "towels\n"


def test_its_help_lists_every_command(start):
    assert set(COMMANDS) <= set(start("inscope", "--help").communicate()[0].split())


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["train", ROOT / "examples/shop.csv", "-o", "model"], "pip install inscope"),
        (["convert", ROOT / "examples/shop.csv", "-o", "nlu.yml"], "needs pyyaml"),
        (["predict", "acme/bot", "hello"], "no such folder, and asking the Hugging Face Hub needs"),
    ],
)
def test_a_command_that_needs_more_says_what_to_install(start, arguments, advice):
    process = start("inscope", *arguments)
    error = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "Traceback" not in error
    assert advice in error.splitlines()[-1]


def test_so_does_asking_an_llm(start, chat):
    process = start("inscope", "serve", MODELS[0], "--port", 0, "--llm", chat.url, "--llm-model", "mock")
    assert process.communicate(timeout=60)[1].startswith("error: Asking an LLM needs openai")


def test_so_does_a_call(start):
    program = f"import inscope; inscope.evaluate(inscope.load({str(MODELS[-1])!r}), {TEXTS}, ['towels'] * 5)"
    error = start("python", "-c", program).communicate()[1].splitlines()[-1]
    assert re.fullmatch(
        r"inscope.errors.InscopeError: This needs scikit-learn, .* pip install inscope", error
    )
