"""Decoding, free or constrained to the labels, on a batch of prompts of one length."""

import inspect
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from inscope.model.tokenizer import Tokens
from inscope.scoring.features import Floats

HOPELESS = math.log(100)  # how far behind the leader a branch is dropped
RUNNER_UP = math.log(2)  # how far behind the answer a dropped label is placed, at least


class Drafts:
    """Texts that a model is continuing. The key-value cache spares it reading any token twice."""

    def __init__(self, model: Any, prompts: Sequence[Tokens]) -> None:
        self._model = model
        self._cache = transformers.DynamicCache(config=model.config)
        renamed = "cache" in inspect.signature(model.base_model.forward).parameters  # within transformers 5
        self._cache_argument = {"cache" if renamed else "past_key_values": self._cache}
        self._read(prompts)

    def extend(self, drafts: Sequence[int], tokens: Sequence[int]) -> None:
        """Keep only these drafts, of which some may be named twice, and add a token to each."""
        self._cache.reorder_cache(torch.tensor(drafts))
        self._read([[token] for token in tokens])

    @torch.no_grad()
    def next_tokens(self) -> Floats:
        """(drafts, vocabulary): log-probabilities."""
        return self._model.get_output_embeddings()(self.states).float().log_softmax(dim=-1).cpu().numpy()

    @torch.no_grad()
    def _read(self, tokens: Sequence[Tokens]) -> None:
        ids = torch.tensor(tokens, device=self._model.device)
        outputs = self._model.base_model(input_ids=ids, use_cache=True, **self._cache_argument)
        self.states: torch.Tensor = outputs.last_hidden_state[:, -1]  # (drafts, width), at the last token


class Trie(NamedTuple):
    intents: list[int]  # whose answers start this way
    children: dict[int, "Trie"]  # by the next token

    @staticmethod
    def of(answers: Iterable[tuple[int, Tokens]]) -> "Trie":
        intents, rests = [], defaultdict(list)
        for intent, tokens in answers:
            intents.append(intent)
            if tokens:
                rests[tokens[0]].append((intent, tokens[1:]))
        return Trie(intents, {token: Trie.of(rest) for token, rest in rests.items()})


class _Branch(NamedTuple):
    likelihood: float
    prompt: int
    node: Trie
    draft: int = 0  # that it continues
    token: int = 0  # with this


def constrained(drafts: Drafts, answers: Trie, beams: int) -> Floats:
    """(prompts, intents): each answer's log-likelihood, by a beam search among them.

    It is exact for those followed to their end, which the highest always is. The labels of a dropped branch
    share the probability that it had.
    """
    likelihoods = np.zeros((len(drafts.states), len(answers.intents)))
    exact = np.zeros_like(likelihoods, dtype=bool)
    branches = [_Branch(0, prompt, answers) for prompt in range(len(likelihoods))]
    while True:
        forks = defaultdict(list)
        for draft, (branch, next_tokens) in enumerate(zip(branches, drafts.next_tokens(), strict=True)):
            for token, node in branch.node.children.items():
                likelihood = branch.likelihood + float(next_tokens[token])
                likelihoods[branch.prompt, node.intents] = likelihood - math.log(len(node.intents))
                if node.children:
                    forks[branch.prompt].append(_Branch(likelihood, branch.prompt, node, draft, token))
                else:
                    exact[branch.prompt, node.intents] = True
        best = likelihoods.max(axis=1, where=exact, initial=-np.inf)
        branches = [branch for prompt, own in forks.items() for branch in _hopeful(own, best[prompt], beams)]
        if not branches:
            return np.where(exact, likelihoods, np.minimum(likelihoods, best[:, None] - RUNNER_UP))
        drafts.extend([branch.draft for branch in branches], [branch.token for branch in branches])


def _hopeful(branches: list[_Branch], best_answer: float, beams: int) -> list[_Branch]:
    ranked = sorted(branches, key=lambda branch: -branch.likelihood)[:beams]
    leader = max(best_answer, ranked[0].likelihood)
    return [branch for branch in ranked if branch.likelihood >= leader - HOPELESS]


def free(drafts: Drafts, end: int, most_tokens: int) -> list[tuple[Tokens, list[float]]]:
    """The likeliest token each time, until the end token: each prompt's tokens and their probabilities."""
    outputs: list[tuple[Tokens, list[float]]] = [([], []) for _ in drafts.states]
    unfinished = outputs
    for length in range(1, most_tokens + 1):
        next_tokens = drafts.next_tokens()
        chosen = {row: token for row, token in enumerate(next_tokens.argmax(axis=1).tolist()) if token != end}
        unfinished = [unfinished[row] for row in chosen]
        for (tokens, probabilities), (row, token) in zip(unfinished, chosen.items(), strict=True):
            tokens.append(token)
            probabilities.append(math.exp(next_tokens[row, token]))
        if not chosen or length == most_tokens:
            break
        drafts.extend(list(chosen), list(chosen.values()))
    return outputs
