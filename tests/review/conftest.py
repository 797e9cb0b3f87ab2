import pytest
import words


@pytest.fixture(scope="session")
def bag(tmp_path_factory):
    return words.make_encoder(tmp_path_factory.mktemp("bag"))


@pytest.fixture
def bot(bag):
    return words.train(bag)


@pytest.fixture
def saved(bot, tmp_path):
    bot.save(folder := tmp_path / "bot")
    return folder
