"""A tuned language model as an encoder: its labels' scores are the logits."""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import safetensors.torch
import tokenizers
import transformers
from pydantic import BaseModel

from inscope._utils import Progress, reported_blocks, silent
from inscope.model.encoder import BLOCK_SIZE
from inscope.model.tokenizer import Tokenizer, Tokens, equal_length_batches
from inscope.research.generative.files import SCRIPT, VOCABULARY, WEIGHTS
from inscope.research.generative.search import Drafts, Trie, constrained, free
from inscope.research.generative.wording import Written, matched
from inscope.scoring.features import Features, Floats
from inscope.training.torch.backbone import quiet

T = TypeVar("T")

BATCH_TOKENS = 512


class Script(BaseModel):
    """What a decoder is asked, and may answer."""

    cue: Tokens
    answers: list[Tokens]  # for each intent: its label, then the end token
    decoding: Literal["constrained", "free"]
    beams: int
    # A few dimensions of a decoder's states dwarf the rest, so they are standardised before any cosine.
    centre: list[float] = [0]
    spread: list[float] = [1]

    def prompt(self, tokenizer: Tokenizer, message: Tokens) -> Tokens:
        opening, body, _ = tokenizer.split_special(message)
        return opening + body + self.cue


class Decoder:
    """Only prompts of one length share a batch, so nothing is padded."""

    def __init__(self, model: Any, tokenizer: Tokenizer, script: Script) -> None:
        self.tokenizer = tokenizer
        self._model, self._script = model, script
        self._trie = Trie.of(enumerate(script.answers))
        self.text_of: Callable[[Tokens], str] = tokenizers.Tokenizer.from_str(tokenizer.spec).decode
        self._labels = [self.text_of(answer[:-1]).strip() for answer in script.answers]

    def __call__(self, sequences: Sequence[Tokens]) -> Features:
        def both(drafts: Drafts) -> list[tuple[Floats, Floats]]:
            return list(zip(_states(drafts), self._scores(drafts), strict=True))

        states, logits = map(np.stack, zip(*self._each(both, sequences), strict=True))
        embeddings = (states - self._script.centre) / self._script.spread
        return Features(embeddings.astype(np.float32), logits=logits)

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> Features:
        return Features.join([self(block) for block in self.blocks(texts, progress)])

    def blocks(self, texts: Sequence[str], progress: Progress) -> Iterator[list[Tokens]]:
        return map(self.tokenizer, reported_blocks(texts, BLOCK_SIZE, "Generating", progress))

    def write(self, sequences: Sequence[Tokens]) -> list[str]:
        """What the model writes after each message."""
        if self._script.decoding == "free":
            return [output.text for output in self._each(self._freely, sequences)]
        return [self._labels[scores.argmax()] for scores in self._each(self._scores, sequences)]

    def standardised_on(self, texts: Sequence[str]) -> "Decoder":
        states = np.stack(self._each(_states, self.tokenizer(texts)))
        moments = {
            "centre": states.mean(axis=0).tolist(),
            "spread": states.std(axis=0).clip(min=1e-2).tolist(),
        }
        return Decoder(self._model, self.tokenizer, self._script.model_copy(update=moments))

    def files(self) -> dict[str, bytes]:
        with tempfile.TemporaryDirectory() as folder, quiet():
            self._model.save_pretrained(folder, max_shard_size=2**62)
            config = json.loads(Path(folder, "config.json").read_bytes())
            weights = Path(folder, "model.safetensors").read_bytes()
        script = json.dumps({"config": config, **self._script.model_dump()})
        return {WEIGHTS: weights, SCRIPT: script.encode(), VOCABULARY: self.tokenizer.spec.encode()}

    @staticmethod
    def from_files(files: Mapping[str, bytes]) -> "Decoder":
        script = json.loads(files[SCRIPT])
        with quiet():
            config = transformers.AutoConfig.for_model(**script["config"])
            # The class is one of transformers' own, whatever the file says, and no file is looked for.
            model = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)].from_pretrained(
                None,
                config=config,
                state_dict=safetensors.torch.load(files[WEIGHTS]),
                attn_implementation="eager",
                dtype="float32",
            )
        return Decoder(model, Tokenizer(files[VOCABULARY].decode()), Script.model_validate(script))

    def _each(self, decode: Callable[[Drafts], Sequence[T]], sequences: Sequence[Tokens]) -> list[T]:
        prompts = [self._script.prompt(self.tokenizer, tokens) for tokens in sequences]
        results: dict[int, T] = {}
        for batch in equal_length_batches(prompts, BATCH_TOKENS):
            results |= zip(batch, decode(Drafts(self._model, [prompts[row] for row in batch])), strict=True)
        return [results[row] for row in range(len(prompts))]

    def _scores(self, drafts: Drafts) -> list[Floats]:
        if self._script.decoding == "free":
            return list(matched(self._freely(drafts), self._labels))
        return list(constrained(drafts, self._trie, self._script.beams))

    def _freely(self, drafts: Drafts) -> list[Written]:
        answers = self._script.answers
        outputs = free(drafts, end=answers[0][-1], most_tokens=max(map(len, answers)) - 1)
        return [Written(self.text_of(tokens).strip(), probabilities) for tokens, probabilities in outputs]


def _states(drafts: Drafts) -> list[Floats]:
    return list(drafts.states.float().cpu().numpy().copy())  # a view would keep every token's state
