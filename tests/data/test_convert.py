import csv
from pathlib import Path

import pytest
from data.views import pairs
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from inscope.cli.commands import make_app
from inscope.data import as_dataset, read
from inscope.data.writers import write
from inscope.errors import InscopeError, InscopeWarning

AWKWARD = [*"'\"=+-@,;|#: \t\n\r\0\x85\u2028\ufeff", "[a](b)", "- ", "no", "007", "oos", "text", "é中ع😀"]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=5).map("".join)
ROWS = st.lists(st.tuples(TEXTS, TEXTS), max_size=6)
SEEDED = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.yml"])
@SEEDED
@given(rows=ROWS)
@example(rows=[("'=1", "-"), ("a\nb", "yes"), ("[a](b)", "yes"), ("__label__x", "a;b")])
def test_what_is_written_reads_back(name, rows):
    dataset = as_dataset([*rows, ("hello", "greet")])
    write(dataset, Path(name))
    written, back = ([example[:3] for example in each] for each in (dataset, read(name)))
    if name == "out.yml":  # Rasa groups examples by intent
        written, back = sorted(written), sorted(back)
    assert back == written


@SEEDED
@given(rows=ROWS)
def test_no_cell_starts_a_formula(rows):
    write(as_dataset(rows), Path("out.csv"))
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        assert [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@\t\r"] == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "out.csv",
            'text,intent,entities\n"vai chover?","out_of_scope",""\n'
            '"renovar Duna!","renovação","[{""start"": 8, ""end"": 12, ""entity"": ""title""}]"\n',
        ),
        (
            "out.jsonl",
            '{"text": "vai chover?", "intent": "out_of_scope", "entities": []}\n'
            '{"text": "renovar Duna!", "intent": "renovação", '
            '"entities": [{"start": 8, "end": 12, "entity": "title"}]}\n',
        ),
        (
            "out.yml",
            'version: "3.1"\nnlu:\n- intent: out_of_scope\n  examples: |\n    - vai chover?\n'
            "- intent: renovação\n  examples: |\n    - renovar [Duna](title)!\n"
            "- lookup: title\n  examples: |\n    - Duna\n",
        ),
    ],
)
def test_the_command_keeps_a_fallback_out_of_scope(name, content):
    with pytest.warns(InscopeWarning) as warned:
        result = CliRunner().invoke(make_app(), ["convert", "dialogflow_es", "--language", "pt", "-o", name])
    assert (
        result.stdout
        == f"Wrote {name}: 1 example of 1 intent, and 1 out of scope (labelled 'Não entendi').\n"
    )
    assert Path(name).read_text(encoding="utf-8") == content
    assert any("leaves out 2 word lists" in str(each.message) for each in warned) == (name != "out.yml")


@pytest.mark.parametrize(
    ("output", "message"),
    [("table.csv", "is an input"), ("out.xml", "Choose from: .csv, .jsonl"), ("no/out.csv", "Cannot write")],
)
def test_a_bad_output_is_refused(output, message):
    with pytest.raises(InscopeError, match=message):
        CliRunner().invoke(make_app(), ["convert", "table.csv", "-o", output], catch_exceptions=False)
    assert len(pairs(read("table.csv"))) == 7
