"""Bad rows, outputs that would replace an input, and hints that can be followed."""

import json
import re
import sys
from pathlib import Path

import openpyxl
import pytest
import tiny
import words

EXPORTS = Path(__file__).parents[1] / "data" / "fixtures"


@pytest.fixture
def run(cli, bot_folder, tmp_path, monkeypatch):
    """Run a command line in an empty folder. M stands for the model."""
    monkeypatch.chdir(tmp_path)
    return lambda line: cli(*(bot_folder if word == "M" else word for word in line.split()))


def texts(output):
    return [json.loads(line)["text"] for line in output.splitlines()]


@pytest.mark.parametrize("before", [1, 1500])  # within the rows that show the layout, and after them
@pytest.mark.parametrize(
    ("name", "header", "row", "bad"),
    [
        ("in.jsonl", "", '{{"text": "{}"}}', "{oops"),
        ("in.jsonl", "", '{{"text": "{}"}}', "[1]"),
        ("in.log", "", '{{"text": "{}"}}', "server restarted"),
        ("in.jsonl", "", '{{"text": "{}"}}', '{"text": ["a", "b"]}'),
        ("in.csv", "id,text\n", "1,{}", "2,well, hello"),
        ("in.csv", "id,text\n", "1,{}", '2,"never closed'),
        ("in.csv", "id,text\n", '1,"{}"', '2,"closed by the next row'),
    ],
)
def test_a_bad_row_is_reported_and_costs_no_other(run, name, header, row, bad, before):
    good = [f"parcel {number}" for number in range(before + 3)]
    rows = list(map(row.format, good))
    Path(name).write_text(header + "\n".join([*rows[:before], bad, *rows[before:], bad]) + "\n")
    line = before + 1 + bool(header)

    stopped = run(f"predict M --input {name} -o out.jsonl")
    assert stopped.code == 1 and f"line {line}:" in stopped.err and "--skip-bad-rows" in stopped.err
    done = run(f"predict M --input {name} -o out.jsonl --skip-bad-rows")
    assert done.code == 0 and texts(Path("out.jsonl").read_text()) == good
    assert re.findall(r"line (\d+):", done.err) == [str(line), str(line + 4)]
    assert f"Skipped 2 of {before + 5:,} rows" in done.err


def test_json_lines_may_start_with_half_a_row(run):
    Path("in.log").write_text('cel"}\n{"text": "parcel"}\n{"text": "invoice"}\n')
    done = run("predict M --input in.log --json --skip-bad-rows")
    assert "line 1: invalid JSON" in done.err and texts(done.out) == ["parcel", "invoice"]


def test_bad_rows_alone_do_not_replace_an_earlier_output(run):
    Path("in.jsonl").write_text("{oops\n{oops\n")
    Path("out.csv").write_text("earlier")
    assert run("predict M --input in.jsonl -o out.csv --skip-bad-rows").code == 1
    assert Path("out.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("convert dd -o dd/a.csv", "is an input"),
        ("convert dd -o link.csv", "is an input"),
        ("predict M --input dd -o dd/a.csv", "is an input"),
        ("predict M --input - -o dd/a.csv", "is an input"),
        ("evaluate M dd/a.csv --html link.html", "is an input"),
        ("serve M --log dd/a.csv", "not a log of decisions"),
        ("serve M --log dd/b.jsonl", "not a log of decisions"),
    ],
)
def test_an_input_is_never_written_to(run, monkeypatch, line, message):
    monkeypatch.setattr("inscope.server.running.serve", lambda *_: None)
    Path("dd").mkdir()
    before = tiny.write_csv(Path("dd/a.csv"), words.TRAIN).read_bytes()
    Path("dd/b.jsonl").write_text('{"text": "parcel", "intent": "delivery"}\n')
    for link in ("link.csv", "link.html"):
        Path(link).symlink_to("dd/a.csv")
    with Path("dd/a.csv").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        refused = run(line)
    assert refused.code == 1 and message in refused.err
    assert Path("dd/a.csv").read_bytes() == before


def test_an_earlier_output_or_log_is_still_written_to(run, monkeypatch):
    monkeypatch.setattr("inscope.server.running.serve", lambda *_: None)
    Path("dd").mkdir()
    tiny.write_csv(Path("dd/a.csv"), words.TRAFFIC)
    Path("log.jsonl").write_text('{"text": "parcel", "model_id": "1"}\n')
    for line in ("convert dd -o a.csv", "evaluate M dd --html dd/report.html", "serve M --log log.jsonl"):
        assert run(line).code == run(line).code == 0


@pytest.mark.parametrize(
    "lines",
    [
        ["parcel courier", "hello, my invoice", "rain"],
        ["parcel courier", "where is my parcel, please", "rain"],
        ["well, hello there", "so, my invoice"],
        ["parcel courier", "rain"],
    ],
)
def test_the_hint_for_a_log_of_plain_lines_works(run, lines):
    Path("in.log").write_text("\n".join(lines))
    refused = run("predict M --input in.log")
    assert refused.code == 1 and "end in .txt" in refused.err and "--intent-column" not in refused.err
    Path("in.log").rename("in.txt")
    assert texts(run("predict M --input in.txt --json").out) == lines


def test_plain_lines_that_a_numbered_column_cuts_short_get_a_warning(run):
    Path("in.log").write_text("parcel\nwell, my invoice\nrain\n")
    assert "end in .txt" in run("predict M --input in.log --text-column 1").err
    Path("in.log").write_text("parcel,\ninvoice,urgent\nrain,\n")
    assert run("predict M --input in.log --text-column 1").err == ""


def test_a_training_file_with_no_header_is_still_predicted_on(run):
    Path("in.csv").write_text("parcel courier,delivery\nparcel shipping,delivery\n")
    assert texts(run("predict M --input in.csv --json").out) == ["parcel courier", "parcel shipping"]


@pytest.mark.parametrize("command", ["predict M --input", "discover M"])
@pytest.mark.parametrize(
    "source", ["sheets.xlsx", "scalar.yml", "broken.json", "notes", "lex", "dialogflow_es"]
)
def test_a_hint_names_only_flags_that_the_command_has(run, command, source):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet()):
        sheet.append(["text"])
    book.save("sheets.xlsx")
    Path("scalar.yml").write_text("hello")
    Path("broken.json").write_text('{"luis_schema_version": "7"}')
    Path("notes").mkdir()
    for name in ("a.txt", "b.txt"):
        Path("notes", name).write_text("well, hello there\n")
    Path("notes/c.csv").write_text("text\nparcel\n")
    for export in ("lex", "dialogflow_es"):
        Path(export).symlink_to(EXPORTS / export)

    said = run(f"{command} {source}").err
    assert source in said and "inscope check" not in said
    own_hints = re.sub(r"`inscope convert` on it with --language", "", said)
    assert set(re.findall(r"--[a-z-]+", own_hints)) <= {"--text-column", "--encoding"}
