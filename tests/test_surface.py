"""A program written against a release keeps working. Lines are added to the record, and never removed."""

import json
from pathlib import Path

import pytest
import surface
import tiny
import words

FIXTURES = Path(__file__).parent / "fixtures"


def test_every_released_name_argument_flag_and_route_is_still_there():
    assert set((FIXTURES / "surface.txt").read_text().splitlines()) - set(surface.surface()) == set()


def fields(value, path=""):
    """The path of every key in a JSON value."""
    if isinstance(value, list):
        return {field for item in value for field in fields(item, path)}
    if isinstance(value, dict):
        return {
            field for key, item in value.items() for field in {path + key, *fields(item, f"{path}{key}.")}
        }
    return set()


def printed_fields(cli, bag, folder):
    """Command → the fields that it prints under --json."""
    texts = words.messages("billing", "now")  # shared out, so that the audit finds an overlap
    twins = zip(texts, ["billing", "payments"] * 5, strict=True)
    data = tiny.write_csv(folder / "data.csv", [*words.TRAIN, *twins, ("parcel courier now", "login")])
    traffic = tiny.write_csv(folder / "traffic.csv", [*words.TRAFFIC, *words.rows(["jobs"], "")])
    model, recipe = folder / "model", ["--recipe", "instant", "--encoder", bag, "--set", "quantise=false"]
    commands = [
        ["train", data, "-o", model, *recipe],
        ["predict", model, "parcel courier"],
        ["evaluate", model, traffic],
        ["calibrate", model, traffic],
        ["discover", model, traffic],
        ["audit", data, *recipe],
        ["check", data],
        ["convert", data, "-o", folder / "data.jsonl"],
        ["add", model, traffic],
        ["remove", model, "jobs"],
        [
            "bench",
            "run",
            data,
            "--out",
            folder / "results",
            *recipe[:2],
            *recipe[4:],
            "--set",
            f"encoder={bag}",
        ],
    ]
    return {command[0]: sorted(fields(json.loads(cli(*command, "--json").out))) for command in commands}


@pytest.mark.filterwarnings("ignore::inscope.InscopeWarning")
def test_every_released_json_field_is_still_printed(cli, bag, tmp_path):
    printed = printed_fields(cli, bag, tmp_path)
    for command, released in json.loads((FIXTURES / "json-fields.json").read_text()).items():
        assert set(released) - set(printed[command]) == set(), command
