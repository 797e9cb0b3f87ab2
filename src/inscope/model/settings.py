"""The numbers that turn scores into an answer. Each model saves its own, so a new default changes no saved model."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np
from pydantic import BaseModel, ConfigDict

from inscope.scoring.background import MIN_PLEASANTRIES, MIN_PLEASANTRY_COSINE


class DecisionSettings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    # A part loses this for each doubling of the parts, since each is one more chance of a false match.
    part_penalty: float = 0.03
    # A whole message with this share of its best part's score names the intent, since it has the context.
    whole_first: float = 0.7
    # A negated text must fit an intent this much better than its affirmative does, or it is a refusal.
    refusal_margin: float = 0.08
    # Where both fit the same intent, it must do so by this much.
    same_intent_margin: float = 0.35
    # A text that undoes something must fit this much better with its verb, if no example of the intent undoes.
    opposite_margin: float = 0.08
    # An intent is for ending something if this share of its examples undo or refuse.
    min_undoing_share: float = 0.4
    # A refusal counts as a request if an example of the intent refuses too, at most this further than the nearest.
    refusing_example_margin: float = 0.1
    # What a message asks for beside a refusal must score this.
    min_correction_score: float = 0.25
    # This share of the score of what is refused must be reached by a request for the refused intent, and by a
    # refusal that another intent takes as its own.
    share_of_refused: float = 0.7
    # A text is a pleasantry if this many generic pleasantries lie within this cosine.
    min_pleasantries: int = MIN_PLEASANTRIES
    min_pleasantry_cosine: float = MIN_PLEASANTRY_COSINE
    # An intent takes a reply for "yes" or "no" if it has an example this near to that word.
    min_reply_cosine: float = 0.5

    # A score loses this many times the cosine by which the nearest out-of-scope example comes within the margin
    # of the nearest genuine one. `learn` sets the weight, where its labels show that it helps.
    boundary_weight: float = 0
    boundary_margin: float = 0.2

    # A further request must score this. A comma alone more often sets off a reason or a detail, so it needs more.
    min_request_score: float = 0.35
    min_request_score_after_comma: float = 0.45
    # That minimum rises by this for each doubling of the clauses.
    clause_penalty: float = 0.04

    # A text clearly asks for an intent that is this many times as likely as any eligible one.
    clear_odds: float = 4
    # Each active context that an intent needs makes it this many times as likely.
    context_odds: float = 2
    # Two examples this near count as one that their intents share, which makes the intents counterparts.
    min_shared_cosine: float = 0.8
    # A counterpart loses this many times the cosine by which its examples are further than the nearest.
    distance_penalty: float = 1.25


class FollowUpModel(BaseModel):
    """A multinomial logistic regression on the features that `follow_ups.features_of` names."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    # What each feature adds to the log-odds, against a follow-up, of a request, an unrelated text, a pleasantry
    # and a withdrawal such as "never mind".
    weights: dict[str, tuple[float, float, float, float]]
    fragments: tuple[int, int]  # their rows among the model's generic texts. Requests come before them

    def probability(self, features: Mapping[str, float]) -> float:
        """That a message with these features is a follow-up."""
        terms = [
            np.multiply(self.weights[name], value) for name, value in features.items() if name in self.weights
        ]
        return float(np.exp(-np.logaddexp.reduce(sum(terms, np.zeros(4)), initial=0)))


@cache
def packaged_follow_ups() -> FollowUpModel:
    return FollowUpModel.model_validate_json(files(__package__).joinpath("follow_ups.json").read_bytes())
