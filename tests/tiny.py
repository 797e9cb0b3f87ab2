"""A toy bot, and encoders small enough to train on it in a second."""

import csv
import itertools
import string
import warnings
from contextlib import contextmanager
from unittest import mock

TOPICS = {
    "balance": ["my balance", "the money in my account", "my savings", "the funds i have"],
    "card": ["my lost card", "a stolen card", "a new card", "the card pin"],
    "weather": ["the weather", "the rain today", "the sun tomorrow", "the snow forecast"],
}
OPENINGS = ["tell me about", "what about", "help with", "i ask about", "please check", "show me", "look at"]
UNSEEN_OPENINGS = ["explain", "quick question on", "news of", "anything on", "now", "so", "and"]


def rows(openings):
    return [
        (f"{opening} {topic}", intent)
        for intent, topics in TOPICS.items()
        for opening, topic in itertools.product(openings, topics)
    ]


TRAIN, TRAFFIC = rows(OPENINGS), rows(UNSEEN_OPENINGS)
STRANGERS = ["zebra juggling quiz", "xylophone vortex", "9 8 7 6 5", "qqq www eee"]
# A random encoder puts all texts close together, so only a threshold from held-out rows rejects the strangers.
SETTINGS = {"min_steps": 40, "epochs": 1, "batch_size": 16, "learning_rate": 2e-3, "cross_fit": 0}
DECODER_SETTINGS = SETTINGS | {"min_steps": 60, "learning_rate": 1e-2, "freeze": "nothing"}


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "intent"), *rows])
    return path


def make_encoder(folder, architecture="bert", **config):
    """Save a randomly initialised encoder of 3 layers, 32 wide, with a tokenizer for the toy bot."""
    import torch
    import transformers

    words = sorted({word for text, _ in TRAIN + TRAFFIC for word in text.split()})
    characters = string.ascii_lowercase + string.digits
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *words,
        *characters,
        *("##" + c for c in characters),
    ]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    shape = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    settings = transformers.AutoConfig.for_model(
        architecture, **{"vocab_size": len(vocabulary), "pad_token_id": 0, **shape, **config}
    )
    transformers.AutoModel.from_config(settings).save_pretrained(folder)
    return folder


def make_decoder(folder, architecture="gpt2", **config):
    """Save a random language model of 2 layers, 32 wide, whose tokenizer spells any text, as GPT-2's does."""
    import tokenizers
    import torch
    import transformers

    pieces = tokenizers.ByteLevelBPETokenizer()
    texts = [f"{text}. ask for {intent}" for text, intent in TRAIN + TRAFFIC]
    pieces.train_from_iterator(texts, special_tokens=["<end>"], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(pieces.to_str()), eos_token="<end>"
    )
    tokenizer.save_pretrained(folder)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    ends = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0}
    torch.manual_seed(0)
    settings = transformers.AutoConfig.for_model(architecture, **shape | ends | config)
    transformers.AutoModelForCausalLM.from_config(settings).save_pretrained(folder)
    return folder


def chained(decoder, **settings):
    """The settings of a chained recipe's generator."""
    settings = DECODER_SETTINGS | {"encoder": str(decoder)} | settings
    return {f"generator.{name}": value for name, value in settings.items()}


def publish(encoder, folder):
    """The encoder, tuned on the toy bot, as a folder with an ONNX file that an untuned recipe can use."""
    import torch

    from inscope.data import Example
    from inscope.research.recipes import resolve
    from inscope.training.torch.trainer import Trainer

    recipe = resolve("default", False, SETTINGS | {"encoder": str(encoder)})
    backbone = Trainer(recipe, [Example(*row) for row in TRAIN], 0, lambda *_: None).run().backbone
    backbone.forward = lambda input_ids: backbone.token_states(input_ids)[-1]
    (folder / "onnx").mkdir(parents=True)
    (folder / "tokenizer.json").write_text(backbone.tokenizer.spec)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            backbone,
            (torch.tensor(backbone.tokenizer(["my savings"] * 2)),),
            folder / "onnx/model.onnx",
            input_names=["input_ids"],
            dynamic_axes={"input_ids": {0: "texts", 1: "tokens"}},
            dynamo=False,
        )
    return folder


@contextmanager
def few_generic_texts():
    """A toy encoder has few of their words, and correcting them all would take most of a training's time."""
    from inscope.text import generic
    from inscope.training import indexing, static_vectors

    thinned = {"pleasantries": lambda: generic.pleasantries()[::20], "others": lambda: generic.others()[::50]}
    with mock.patch.multiple(indexing, **thinned), mock.patch.multiple(static_vectors, **thinned):
        yield


def train(encoder, rows=TRAIN, *, settings=(), **options):
    import inscope

    texts, labels = zip(*rows, strict=True)
    with few_generic_texts():
        return inscope.train(texts, labels, encoder=encoder, settings=SETTINGS | dict(settings), **options)


def with_warnings(function, *arguments, **options):
    """The function's result, and what inscope warned of meanwhile."""
    import inscope

    with warnings.catch_warnings(record=True, action="always") as caught:
        result = function(*arguments, **options)
    return result, [str(warning.message) for warning in caught if warning.category is inscope.InscopeWarning]
