import os
from pathlib import Path

import pytest
import words

import inscope


@pytest.fixture(scope="session")
def bag(tmp_path_factory):
    return words.make_encoder(tmp_path_factory.mktemp("bag"))


@pytest.fixture(scope="session")
def bot(bag, tmp_path_factory):
    """The folder of the bag-of-words bot."""
    words.train(bag).save(folder := tmp_path_factory.mktemp("bot"))
    return folder


@pytest.fixture
def model(bot):
    return inscope.load(bot)


@pytest.fixture
def environment():
    """For a process that imports this inscope."""
    return os.environ | {"PYTHONPATH": str(Path(inscope.__file__).parents[1])}
