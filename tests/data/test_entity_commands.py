"""What `check` and `convert` do with entities and contexts."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from tiny import with_warnings
from typer.testing import CliRunner

from inscope.cli.commands import make_app
from inscope.data import as_dataset, read
from inscope.data.checks import check
from inscope.data.splits import canonical
from inscope.data.writers import write
from inscope.errors import InscopeWarning

TABLE = "text,intent,contexts\nyes,renew,asked_renew\nYes,pay,asked_pay|member\nyes,agree,\n[the fee](charge),pay,\n"


def run(*arguments):
    return CliRunner().invoke(make_app(), list(map(str, arguments)), catch_exceptions=False).stdout


def conflicts(dataset):
    return [finding.line for finding in check(dataset) if finding.kind == "conflict"]


def test_a_text_may_repeat_under_intents_that_need_different_contexts(save):
    dataset = read(save(TABLE))
    assert (conflicts(dataset), len(canonical(dataset))) == ([], 4)


@pytest.mark.parametrize("row", ["yes,settle,member;asked_pay", "yes,accept,", "yes,oos,elsewhere"])
def test_it_conflicts_under_the_same_contexts_or_out_of_scope(save, row):
    assert conflicts(read(save(TABLE + row))) == [6]


def test_check_counts_entities_and_lists_contexts(save):
    printed = json.loads(run("check", save(TABLE), "nlpjs.json", "--entity-markup", "--json"))
    assert printed["contexts"] == {"pay": ["asked_pay", "member"], "renew": ["asked_renew"]}
    assert printed["entities"]["title"] == {"spans": 3, "phrases": 3, "patterns": 0}
    assert (printed["entities"]["card"]["patterns"], printed["entities"]["charge"]["spans"]) == (1, 1)
    report = run("check", "data.csv", "--entity-markup")
    assert "2  pay (needs 'asked_pay', 'member')\n" in report
    assert "spans  phrases  patterns  entity\n        1        0         0  charge\n" in report


def test_check_names_a_span_that_cuts_a_word(save):
    dataset = read(save("text,intent\nrenew [Dun](title)e,a\n续借[沙丘](title)吧,a\n"), entity_markup=True)
    (finding,) = (finding for finding in check(dataset) if finding.kind == "bad_span")
    assert finding.line == 2 and "'title' on 'Dun'" in finding.message


PIECES = st.lists(st.sampled_from([*'[](){}:"=- \n\\a😀', "[a](b)"]), max_size=3).map("".join)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.yml"])
@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    texts=st.tuples(PIECES, PIECES, PIECES), fields=st.tuples(PIECES, PIECES, PIECES, PIECES), context=PIECES
)
@example(texts=("to ", "Hull", ""), fields=("town", "", "", ""), context="asked")
@example(texts=("to ", "Hull", ""), fields=("town", "Kingston", "to", "1"), context="")
def test_spans_and_contexts_read_back(name, texts, fields, context):
    span = dict(zip(("entity", "value", "role", "group"), fields, strict=True))
    span |= {"start": len(texts[0]), "end": len(texts[0] + texts[1])}
    record = {"text": "".join(texts) + ".", "intent": "a", "entities": [span], "contexts": [context]}
    dataset = as_dataset([record, {"text": "hello", "intent": "b"}])
    write(dataset, Path(name))
    back = read(name)
    assert (back.texts, back.spans, back.contexts, back.findings) == (
        dataset.texts,
        dataset.spans,
        dataset.contexts,
        (),
    )


def test_rasa_yaml_keeps_lists_and_patterns():
    dataset = read("nlpjs.json")
    with pytest.warns(InscopeWarning, match="leaves out the entity types that .*: 'date', 'town'"):
        write(dataset, Path("out.yml"))
    back = read("out.yml")
    assert (back.spans, back.patterns) == (dataset.spans, dataset.patterns)
    assert {(each.entity, each.value): set(each.phrases) for each in back.word_lists} == {
        (None, "b1"): {"b1", "Dune", "the sand book"},
        ("title", None): {"Dune", "the sand book", "Emma"},
    }


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_a_table_says_that_it_cannot_hold_them(name):
    _, warned = with_warnings(write, read("nlpjs.json"), Path(name))
    assert f"{name} leaves out 3 word lists and 1 pattern" in warned[0]
