"""Train the stance tagger on the corpus, and write the graph that the package ships.

python tools/stance/build.py [-o FILE] [--messages N] [--seed N]
"""

import argparse
import json
import random
import re
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
import torch
from corpus import FOLDER, LANGUAGES, Message, Word, jumbles, messages, sentences
from gate import fitted_gate
from onnx import TensorProto, helper
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, layer_norm, normalize
from transformers import AutoModel, AutoTokenizer

from inscope.text.stance import RESUMING, WORD, Tag, row_finder, spelling_of
from inscope.training.onnx.graph_editor import MICROSOFT, Editor, empty_model
from inscope.training.onnx.quantise import WEIGHT_LEVELS

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH_WORDS, VOCABULARY = 9000, 24000
COMPONENTS, WIDTH, HIDDEN, LAYERS = 256, 64, 96, 2
OUTPUTS = RESUMING + 1
BATCH, LEARNING_RATE = 64, 5e-3
JUMBLED = 0.18  # the share of the training messages that are jumbles
COUNTED_MESSAGES = 40_000
# The least chance at which each finding counts.
MINIMA = {
    "refused": 0.65,
    "asked": 0.6,
    "undoing": 0.5,
    "opposite": 0.85,
    "joining": 0.5,
    "resuming": 0.8,
    "done": 0.95,
    "yes": 0.5,
}


def vocabulary() -> tuple[dict[str, str], int]:
    """Each spelling with a way to write it, and how many of the first are the corpus's.

    The others are the commonest words of two pretrained vocabularies.
    """
    grammars = " ".join(path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob("*.txt")))
    own = [*WORD.findall(grammars), *(word.text for message in sentences() for word in message.words), "-"]
    words = {"": ""}
    for word, _ in Counter(own).most_common():
        words.setdefault(spelling_of(word), word)
    seen = len(words)
    english, multilingual = (
        sorted(known := AutoTokenizer.from_pretrained(name).get_vocab(), key=known.get)
        for name in (ENGLISH, MULTILINGUAL)
    )
    common = [word for word in english if re.fullmatch("[a-z]+", word)][:ENGLISH_WORDS]
    common += [piece[1:] for piece in multilingual if re.fullmatch("▁[A-Za-zäöüß][a-zäöüßéñç]{3,}", piece)]
    for word in common:
        if len(words) < VOCABULARY:
            words.setdefault(spelling_of(word), word)
    return words, seen


@torch.no_grad()
def pretrained_vectors(words: list[str]) -> Tensor:
    """What the multilingual encoder makes of each word alone, beside the mean of its tokens' embeddings."""
    encoder = AutoModel.from_pretrained(MULTILINGUAL, dtype=torch.bfloat16)
    by_length = defaultdict(list)
    for row, ids in enumerate(AutoTokenizer.from_pretrained(MULTILINGUAL)(words).input_ids):
        by_length[len(ids)].append((row, ids))
    vectors = torch.zeros(len(words), 2, encoder.config.hidden_size)
    for group in by_length.values():
        for rows, ids in zip(
            *(torch.tensor(each).split(256) for each in zip(*group, strict=True)), strict=True
        ):
            layers = encoder(ids).last_hidden_state, encoder.get_input_embeddings()(ids)
            vectors[rows] = torch.stack([layer.float().mean(1) for layer in layers], 1)
    return normalize(vectors - vectors.mean(0), dim=2).flatten(1)


class Network(nn.Module):
    """A word's vector is a projection of its pretrained one, plus a correction if the corpus has the word.

    The correction is often left out in training, so that the projection alone serves for other words.
    """

    def __init__(self, pretrained: Tensor, seen: int) -> None:
        super().__init__()
        components = torch.linalg.eigh(pretrained.T @ pretrained).eigenvectors[:, -COMPONENTS:]
        self.register_buffer("pretrained", normalize(pretrained @ components) * 4)
        self.seen = seen
        self.projection = nn.Linear(COMPONENTS, WIDTH, bias=False)
        self.corrections = nn.Embedding(
            seen + 1, WIDTH, padding_idx=seen, _weight=torch.zeros(seen + 1, WIDTH)
        )
        self.lstm = nn.LSTM(2 * WIDTH, HIDDEN, LAYERS, batch_first=True, bidirectional=True, dropout=0.1)
        self.head = nn.Linear(2 * HIDDEN, OUTPUTS)

    def vectors(self, rows: Tensor) -> Tensor:
        distinct, places = rows.unique(return_inverse=True)
        corrections = self.corrections(distinct.clamp(max=self.seen))
        if self.training:
            corrections = corrections * (torch.rand(len(distinct), 1) > 0.1)
        return layer_norm(self.projection(self.pretrained[distinct]) + corrections, [WIDTH])[places]

    def forward(self, rows: Tensor) -> Tensor:
        """Each word's logits, from rows of (messages, words, 2)."""
        states, _ = self.lstm(dropout(self.vectors(rows).flatten(2), 0.1, self.training))
        return self.head(dropout(states, 0.05, self.training)).float()


def roughened(message: Message, others: list[str], rng: random.Random) -> Message:
    """The message as a customer might write it: without punctuation, with typos, and about other things."""
    bare, words = rng.random() < 0.25, []
    for word in message.words:
        text, chance = word.text, rng.random()
        is_content = len(text) > 3 and Tag.CUE not in word.tags and not word.undoes and not word.resumes
        if bare and not text[0].isalnum():
            continue
        if chance < 0.015 and len(text) > 3:
            at = rng.randrange(1, len(text) - 1)
            text = text[:at] + rng.choice(
                [text[at + 1] + text[at], text[at + 1], text[at] + text[at : at + 2]]
            )
            text += word.text[at + 2 :]
        elif chance < 0.03:
            words.append(Word(rng.choice(others), word.tags | {Tag.CUE} if message.refuses else word.tags))
        elif chance < (0.2 if word.tags == {Tag.REFUSED} else 0.1) and is_content:
            text = rng.choice(others)
        words.append(word._replace(text=text))
    if rng.random() < 0.15:
        words.append(Word(rng.choice("..!"), frozenset(Tag) - {Tag.REFUSED}))
    return Message(words or message.words, message.refuses)


def common_words(spellings: list[str]) -> list[str]:
    """The vocabulary, commonest first, without the words that mostly refuse, undo or resume."""
    telling, total = Counter(), Counter()
    for message in islice(messages(random.Random(0)), COUNTED_MESSAGES):
        for word in message.words:
            total[spelling_of(word.text)] += 1
            telling[spelling_of(word.text)] += bool(word.undoes or word.resumes) or word.tags == {Tag.CUE}
    return [word for word in spellings[1:] if telling[word] <= 0.3 * total[word] or telling[word] < 20]


def batches(spellings: list[str], seen: int, rng: random.Random) -> Iterator[list[Message]]:
    """Messages of one length share a batch, so nothing is padded."""
    waiting, marked, jumbled = defaultdict(list), messages(rng), jumbles(rng, common_words(spellings))
    others = [spelling for spelling in spellings[seen:] if len(spelling) > 3]
    while True:
        message = next(jumbled) if rng.random() < JUMBLED else roughened(next(marked), others, rng)
        waiting[len(message.words)].append(message)
        if len(waiting[len(message.words)]) == BATCH:
            yield waiting.pop(len(message.words))


@cache
def as_bits(tags: frozenset[Tag]) -> int:
    return sum(1 << tag for tag in tags)


def loss_of(batch: list[Message], logits: Tensor) -> Tensor:
    words = [word for message in batch for word in message.words]
    log_chances = logits[..., : len(Tag)].log_softmax(-1)
    bits = torch.tensor([as_bits(word.tags) for word in words])
    right = (bits[:, None] >> torch.arange(len(Tag)) & 1).bool().view_as(log_chances)
    loss = -log_chances.masked_fill(~right, -1e4).logsumexp(-1).mean()

    # A message refuses as surely as its likeliest word is refused.
    refused = logits[..., Tag.REFUSED] - logits[..., [tag for tag in Tag if tag != Tag.REFUSED]].logsumexp(-1)
    refuses = torch.tensor([float(message.refuses) for message in batch])
    loss += 0.2 * binary_cross_entropy_with_logits(refused.amax(1), refuses)

    flags = torch.tensor([[-1 if flag is None else flag for flag in word[2:]] for word in words]).float()
    flag_logits = logits[..., len(Tag) :].flatten(0, 1)
    return loss + 4 * binary_cross_entropy_with_logits(flag_logits, flags.clamp(min=0), (flags >= 0).float())


def trained(spellings: list[str], pretrained: Tensor, seen: int, count: int, seed: int) -> Network:
    torch.manual_seed(seed)
    network, steps = Network(pretrained, seen), count // BATCH
    rows_of = row_finder(spellings)
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for step, batch in enumerate(islice(batches(spellings, seen, random.Random(seed)), steps)):
        inputs = torch.from_numpy(np.array([[rows_of(word.text) for word in m.words] for m in batch]))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(inputs)
        loss = loss_of(batch, logits)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", flush=True)
    return network.eval()


def gate_of(network: Network, spellings: list[str], seed: int) -> tuple[np.ndarray, int]:
    vectors, rows_of = network.vectors(torch.arange(len(spellings))).detach(), row_finder(spellings)
    return fitted_gate(vectors, lambda word: rows_of(word)[0], common_words(spellings), seed)


@torch.no_grad()
def exported(network: Network, spellings: list[str], gate: tuple[np.ndarray, int]) -> onnx.ModelProto:
    """A graph from one message's rows to its words' probabilities. Its weights are stored as int8."""
    model = empty_model()
    model.graph.input.append(helper.make_tensor_value_info("rows", TensorProto.INT64, ["words", 2]))
    editor = Editor(model)
    node, constant = editor.node, editor.constant

    def as_int8(matrix: Tensor, levels: int) -> tuple[np.ndarray, np.ndarray]:
        """Whole numbers, and a scale for each row."""
        scales = matrix.abs().amax(-1) / levels
        return (matrix / scales[..., None]).round().to(torch.int8).numpy(), scales.numpy()

    def both_ways(name: str) -> Tensor:
        """torch orders an LSTM's gates as input, forget, cell, output, and ONNX as input, output, forget, cell."""
        weights = [getattr(network.lstm, name + way).chunk(4) for way in ("", "_reverse")]
        return torch.stack([torch.cat([gates[place] for place in (0, 3, 1, 2)]) for gates in weights])

    table = network.vectors(torch.arange(len(spellings)))
    vectors, scales = as_int8(table, 127)
    vectors = node("Cast", node("Gather", constant(vectors), "rows"), to=TensorProto.FLOAT)
    states = node("Mul", vectors, node("Gather", constant(scales[:, None]), "rows"))
    for layer in range(LAYERS):
        matrices = [as_int8(both_ways(f"weight_{part}_l{layer}"), WEIGHT_LEVELS) for part in ("ih", "hh")]
        biases = torch.cat([both_ways(f"bias_{part}_l{layer}") for part in ("ih", "hh")], 1)
        states = node(
            "DynamicQuantizeLSTM",
            node("Reshape", states, constant([0, 1, -1])),
            *(constant(numbers.transpose(0, 2, 1)) for numbers, _ in matrices),
            constant(biases.numpy()),
            *[""] * 4,  # no lengths, initial states or peepholes
            *(constant(each) for _, scales in matrices for each in (scales, np.zeros_like(scales, np.int8))),
            hidden_size=HIDDEN,
            direction="bidirectional",
            domain=MICROSOFT,
        )
    head = constant(network.head.weight.T.numpy()), constant(network.head.bias.numpy())
    logits = node("Gemm", node("Reshape", states, constant([0, -1])), *head)
    tags, flags = (
        node("Slice", logits, *map(constant, ([a], [b], [1])))
        for a, b in ((0, len(Tag)), (len(Tag), OUTPUTS))
    )
    node("Concat", node("Softmax", tags), node("Sigmoid", flags), axis=1, output="chances")
    model.graph.output.append(helper.make_tensor_value_info("chances", TensorProto.FLOAT, ["words", OUTPUTS]))
    editor.commit()
    weights, least = gate
    stored = {
        "vocabulary": " ".join(spellings),
        "gate_weights": b64encode(weights.tobytes()).decode(),
        "gate_minimum": least,
        "languages": [*LANGUAGES],
        "minima": MINIMA,
    }
    model.doc_string = json.dumps(stored, ensure_ascii=False, separators=(",", ":"))
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=Path("src/inscope/text/stance.onnx"))
    parser.add_argument("--messages", type=int, default=960_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    words, seen = vocabulary()
    network = trained(
        list(words), pretrained_vectors(list(words.values())), seen, options.messages, options.seed
    )
    onnx.save(exported(network, list(words), gate_of(network, list(words), options.seed)), options.output)
