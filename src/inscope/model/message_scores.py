"""Scoring messages: every row of a message is scored, and one of them speaks for it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from math import inf, log2
from typing import NamedTuple

import numpy as np

from inscope.model.index import Index, Nearest
from inscope.model.messages import Messages, Role
from inscope.model.prediction import Reason
from inscope.scoring.bank import SAME
from inscope.scoring.features import OUTSIDE, Floats, Ints
from inscope.scoring.scorers.base import Scores
from inscope.text.stance import PLAIN, Stance

# As plain numbers, since looking up an enum's member for every row is slow.
WHOLE, PART = int(Role.WHOLE), int(Role.PART)
LOW_SCORE: Reason = "low_score"


@dataclass(frozen=True)
class MessageScores:
    """All that a decision needs but the threshold. The first axis of each field runs over the messages."""

    in_scope: Floats  # −inf for a message that no threshold lets in, such as a refusal
    intents: Floats  # (messages, intents)
    best: Ints  # the intent with the highest score, or OUTSIDE where there is none
    reasons: list[Reason]  # why each message is rejected, if it is
    nearest: list[Nearest]

    def __getitem__(self, positions: Ints) -> "MessageScores":
        reasons, nearest = [self.reasons[at] for at in positions], [self.nearest[at] for at in positions]
        return MessageScores(
            self.in_scope[positions], self.intents[positions], self.best[positions], reasons, nearest
        )


class _Verdict(NamedTuple):
    row: int  # whose intents and neighbours are the message's
    score: float
    reason: Reason  # why the message is rejected, if it is


def score_messages(index: Index, messages: Messages, neighbours: int = 1) -> MessageScores:
    return pooled(index, messages, *index.score(messages.features, neighbours))


def pooled(index: Index, messages: Messages, scores: Scores, closest: list[Nearest]) -> MessageScores:
    """From the scores and nearest examples of all the messages' rows to those of each message."""
    count, owners, genuine = len(messages), messages.owners.tolist(), int(index.bank.starts[-1])
    rows = _Rows(
        index,
        messages.roles.tolist(),
        scores.in_scope.tolist(),
        scores.intents,
        scores.intents.argmax(axis=1).tolist(),
        messages.features.embeddings,
    )
    speakers, in_scope, best = [-1] * count, [-inf] * count, [OUTSIDE] * count
    reasons: list[Reason] = [reason or "no_label" for reason in messages.unscorable]
    nearest: list[Nearest] = [[] for _ in reasons]
    named, readings = scores.named.tolist(), messages.readings
    wholes = [row for row, role in enumerate(rows.roles) if role == WHOLE]
    for whole, end in pairwise([*wholes, len(owners)]):
        message, (example, cosine) = owners[whole], closest[whole][0]
        # Most messages are one plain row, which speaks for itself.
        if end - whole == 1 and readings[message] is PLAIN and example < genuine:
            row, score, reason = whole, rows.in_scope[whole], LOW_SCORE
        else:
            row, score, reason = rows.verdict(range(whole, end), readings[message].stance, example, cosine)
        speakers[message] = row
        if named[row]:
            in_scope[message], reasons[message], nearest[message] = score, reason, closest[row]
            best[message] = OUTSIDE if score == -inf and reason != "refusal" else rows.best[row]
    intents = scores.intents
    if len(wholes) < count:  # row −1 is then all zeros, for the messages that have none
        intents = np.vstack([intents, np.zeros(intents.shape[1], intents.dtype)])
    if not len(owners) == len(wholes) == count:
        intents = intents[speakers]
    return MessageScores(
        np.array(in_scope, scores.in_scope.dtype), intents, np.array(best, np.intp), reasons, nearest
    )


@dataclass
class _Rows:
    """The scored rows of several messages. A method takes the range of one message's rows, whose whole is first."""

    model: Index
    roles: list[int]
    in_scope: list[float]
    intents: Floats
    best: list[int]  # each row's highest-scoring intent
    embeddings: Floats

    @cached_property
    def _pleasantries(self) -> set[int]:
        """The parts that are greetings, thanks or short replies."""
        parts = [row for row, role in enumerate(self.roles) if role == PART]
        return set(compress(parts, self.model.are_pleasantries(self.embeddings[parts]).tolist()))

    def verdict(self, rows: range, stance: Stance, example: int, cosine: float) -> _Verdict:
        """The bot's own examples win: a message that is one, or is nearest to an out-of-scope one, is read whole."""
        whole, refuses = rows[0], Stance.REFUSES in stance
        if example >= self.model.bank.starts[-1]:
            barred = cosine >= SAME or (refuses and self._after_refusal(rows, stance, cosine).score == -inf)
            return _Verdict(whole, -inf if barred else self.in_scope[whole], "out_of_scope_example")
        if cosine >= SAME or (len(rows) == 1 and not stance):
            return _Verdict(whole, self.in_scope[whole], "low_score")
        if refuses:
            return self._after_refusal(rows, stance, cosine)
        best = self._best_row(whole, rows)
        # "Unblock my card" is the opposite of an intent that only blocks.
        if Stance.RESUMES in stance:
            return (
                _Verdict(best.row, -inf, "refusal") if self.model.only_undoes(self.best[best.row]) else best
            )
        if not stance or any(
            self._nearest_with(stance, row) > -inf for row in rows if self.roles[row] != Role.AFFIRMED
        ):
            return best
        if Stance.REPORTS in stance:
            return best._replace(score=-inf)
        # "Unsubscribe me from the newsletter" is the opposite of an intent that it fits as well without its verb.
        affirmed = self._row(Role.AFFIRMED, rows)
        is_opposite = (
            affirmed is not None
            and self.best[affirmed] == self.best[best.row]
            and self._gain(best.row, affirmed) < self.model.settings.opposite_margin
        )
        return _Verdict(best.row, -inf, "refusal") if is_opposite else best

    def _after_refusal(self, rows: range, stance: Stance, cosine: float) -> _Verdict:
        """What a message asks for beside its refusal speaks for it. No threshold lets in the refusal itself."""
        whole, refused, asked = rows[0], rows[1], self._row(Role.ASKED, rows)
        settings, verdicts = self.model.settings, [_Verdict(refused, -inf, "refusal")]
        if asked is not None:
            request, least = self._best_row(asked, rows), settings.min_correction_score
            if self.best[request.row] == self.best[refused]:
                # A reason is on the topic of its refusal, but fits the intent less well than a request does.
                least = max(least, settings.share_of_refused * self.in_scope[refused])
            else:
                # The whole has the context that "tell me where it is" lacks.
                in_context = float(self.intents[whole, self.best[request.row]])
                request = request._replace(score=max(request.score, in_context))
            if request.score >= least:
                verdicts.append(request)
        if self._is_wanted(whole, refused, stance, cosine):
            verdicts.append(_Verdict(whole, self.in_scope[whole], "low_score"))
        return max(verdicts, key=lambda verdict: verdict.score)

    def _is_wanted(self, whole: int, refused: int, stance: Stance, cosine: float) -> bool:
        """Whether the refusal itself is what an intent is for, as "don't email me" is for an opt-out intent.

        So it is if the intent has refusals like it, or fits it better than any intent fits what is refused.
        """
        settings, same = self.model.settings, self.best[whole] == self.best[refused]
        near, gain = cosine - settings.refusing_example_margin, self._gain(whole, refused)
        if same:
            # A search takes "no olives in it" if it has such exclusions, but not the refusal of the search itself.
            excludes = self._nearest_with(stance, refused) >= self._nearest_with(Stance.PLAIN, refused)
            # No intent is both for cancelling and for "don't cancel", though an example may be misread so.
            may_fit = gain >= 0 or (excludes and Stance.UNDOES not in stance)
        else:
            # Its negation alone draws "I need no invoice" to an opt-out intent, though it refuses another.
            may_fit = self.in_scope[whole] >= settings.share_of_refused * self.in_scope[refused]
        if may_fit and self._nearest_with(stance, whole) >= near:
            return True
        # To refuse a thing may be to cancel it, but to refuse its cancelling is not.
        cancels = Stance.UNDOES not in stance and self._nearest_with(Stance.UNDOES, whole) >= near
        return gain >= (settings.refusal_margin if cancels or not same else settings.same_intent_margin)

    def _gain(self, row: int, affirmed: int) -> float:
        """How much better a text fits its best intent than its affirmative fits any."""
        return float(self.intents[row].max() - self.intents[affirmed].max())

    def _nearest_with(self, stance: Stance, row: int) -> float:
        return self.model.nearest_with(stance, self.best[row], self.embeddings[row])

    def _row(self, role: Role, rows: range) -> int | None:
        return next((row for row in rows if self.roles[row] == role), None)

    def _best_row(self, whole: int, rows: range) -> _Verdict:
        """Of a text and its parts or clauses, which are among the rows."""
        settings, small_talk = self.model.settings, self.model.small_talk
        ranked = {whole: self.in_scope[whole]}
        if parts := [row for row in rows if self.roles[row] == PART]:
            # An intent that has one of the message's pleasantries among its examples is small talk here too.
            pleasant = [part for part in parts if part in self._pleasantries]
            small_talk = small_talk + [
                self.best[part] for part in pleasant if self.in_scope[part] >= settings.min_pleasantry_cosine
            ]

            # A message is a request if any part is one, but small talk only as far as every part is.
            penalty = settings.part_penalty * log2(len(parts))
            for part in parts:
                if part not in pleasant and self.best[part] not in small_talk:
                    ranked[part] = self.in_scope[part] - penalty
            if self.best[whole] in small_talk:
                least = float(self.intents[parts][:, small_talk].max(axis=1).min())
                ranked[whole] = min(ranked[whole], (ranked[whole] + least) / 2)

        # Two requests that only a conjunction joins dilute each other, so the message scores as the weaker one does.
        elif pair := self._two_requests(rows):
            stronger, weaker = pair
            ranked[stronger] = self.in_scope[weaker] - settings.part_penalty

        top = max(ranked, key=ranked.__getitem__)
        whole_fits = (
            self.best[whole] not in small_talk and ranked[whole] >= settings.whole_first * ranked[top]
        )
        return _Verdict(whole if whole_fits else top, ranked[top], "low_score")

    def _two_requests(self, rows: range) -> tuple[int, int] | None:
        """The best clause, and the best one of another intent."""
        clauses = [row for row in rows if self.roles[row] == Role.CLAUSE]
        best_of_intent: dict[int, int] = {}
        for row in sorted(clauses, key=lambda row: -self.in_scope[row]):
            best_of_intent.setdefault(self.best[row], row)
        asking = [row for intent, row in best_of_intent.items() if intent not in self.model.small_talk]
        return (asking[0], asking[1]) if len(asking) > 1 else None
