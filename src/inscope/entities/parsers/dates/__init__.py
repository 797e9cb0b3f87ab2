"""Dates, times and durations, as entities. A phrase that cannot be read whole gives none.

`symbols` rewrites a message in any language as symbols, `grammar` finds the phrases among them, and `resolving` puts a
phrase on the calendar. This module reads each phrase in its context, and pairs the two ends of a range.
"""

import re
from collections import deque
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from inscope.entities.entity import Grain, Parsed
from inscope.entities.parsers.dates.grammar import Phrase, phrases_in
from inscope.entities.parsers.dates.resolving import (
    DAY_FIELDS,
    Context,
    Fields,
    Stretch,
    days_of,
    resolve,
    seconds_of,
    zone_of,
    zoned,
)
from inscope.entities.parsers.dates.symbols import language_for, sentence_around, symbols_of
from inscope.entities.parsers.numbers import Numbers, plain

UNREADABLE = (
    ValueError,
    OverflowError,
    OSError,
)  # the last where the platform has no time zone for that year
GRAINS: list[Grain] = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"]
LINK = re.compile(r"(to|atto|until|-|and|plus|or) (?:(?:the|on|at|around) )*")
LOOKS_AHEAD = re.compile(r"(?:^| )(?:for|to|until|by) (?:the )?$")  # "I paid for Friday" need not be past
BIRTH = re.compile(r"\b(?:born|birth|dob|geboren|née?|naci)", re.IGNORECASE)
MAX_PHRASES = 100  # of one message


class _Read(NamedTuple):
    phrase: Phrase
    stretch: Stretch | None  # None where it cannot be read whole
    days: Stretch | None  # without its time of day
    zone: tzinfo | None


class Dates:
    """The dates, times and durations of a message."""

    def __init__(self, numbers: Numbers, now: datetime) -> None:
        self._text, self._locale, self._now = numbers.text, numbers.locale, now
        self._language = language_for(numbers.locale)
        symbols = symbols_of(numbers)
        self._moves = [symbol.start for symbol in symbols if symbol.text == "move"]
        self._phrases = list(islice(phrases_in(symbols), MAX_PHRASES))
        self._order = _order_of(self._phrases, self._language.order)
        self._groups = list(self._read_all())  # one phrase, or a range's two ends

    def durations(self) -> Iterator[Parsed]:
        for phrase in self._phrases:
            if phrase.fields.keys() & {"duration", "shift", "window"} and "unclear" not in phrase.fields:
                part = next(part for part in phrase.parts if "length" in part.fields)
                with suppress(*UNREADABLE):
                    seconds = seconds_of(part.fields, self._locale)
                    value = plain(Decimal(seconds.numerator) / seconds.denominator)
                    yield Parsed(part.start, part.end, value, unit="second")

    def unread(self) -> list[tuple[int, int]]:
        """The parts of dates that have no value, such as "February 30". Their digits are no numbers either."""
        phrases = (read.phrase for group in self._groups for read in group if not read.stretch)
        parts = (part for phrase in phrases if _has_day(phrase.fields) for part in phrase.parts)
        return [(part.start, part.end) for part in parts if "unclear" not in part.fields]

    def days(self) -> Iterator[Parsed]:
        """Without their times of day. Each end of a range is a day of its own, such as check-in and check-out."""
        for read in (read for group in self._groups for read in group):
            if read.days and read.days.grain in GRAINS[3:] and (span := _spans(read.phrase)[0]):
                start, end = (when.date().isoformat() for when in read.days[:2])
                value = {"from": start, "to": end} if read.days.is_interval else start
                yield Parsed(*span, value, grain=read.days.grain)

    def times(self, without_days: bool) -> Iterator[Parsed]:
        """Moments and intervals. A bot that has `days` too gets only times of day, without the words for their day."""
        for group in self._groups:
            first, last = group[0], group[-1]
            if not first.stretch or not last.stretch:
                continue
            grain = min(first.stretch.grain, last.stretch.grain, key=GRAINS.index)
            with suppress(*UNREADABLE):
                value = _value(group)
                start, end = first.phrase.start, last.phrase.end
                if len(group) == 2 or (isinstance(value, dict) and None in value.values()):
                    start = first.phrase.bound_start
                if not without_days:
                    yield Parsed(start, end, value, grain=grain)
                elif grain in GRAINS[:3]:
                    yield from self._without_days(group, value, grain)

    def _without_days(self, group: list[_Read], value: Any, grain: Grain) -> Iterator[Parsed]:
        spans = [_spans(read.phrase) for read in group]
        if not (clocks := [clock for _, clock in spans if clock]):
            return
        start, end = clocks[0][0], clocks[-1][1]
        if not any(day and day != clock and start < day[0] < end for day, clock in spans):
            yield Parsed(start, end, value, grain=grain)
            return
        for (_, clock), side in zip(spans, ("from", "to"), strict=True):  # a day lies between them
            if clock:
                yield Parsed(*clock, value[side], grain=grain)

    def _read_all(self) -> Iterator[list[_Read]]:
        waiting = deque(self._phrases)
        while waiting:
            left = waiting.popleft()
            if not waiting or not (groups := self._pair(left, waiting[0])):
                yield [self._read(left, self._with_day(left, left.fields), self._context(left))]
                continue
            right = waiting.popleft()
            gains_clock = "clock" in right.fields and "clock" not in left.fields
            if gains_clock and waiting and self._pair(right, waiting[0]):
                # "Monday to Friday from 9am to 5pm" is no single interval, though its days can be read.
                waiting.popleft()
                groups = [[read._replace(stretch=None) for read in group] for group in groups]
            yield from groups

    def _pair(self, left: Phrase, right: Phrase) -> list[list[_Read]] | None:
        """Two linked phrases share what only one of them says. They are a range's ends, or else two groups."""
        link = _link(left, right)
        if not link or not (filled := _filled(left.fields, right.fields, link)):
            return None
        one, two = filled
        zone = _only({**one, **two}, {"zone"})
        one, two = {**zone, **one}, {**zone, **two}
        sentence_start, _ = sentence_around(self._text, left.start)
        is_moved = any(sentence_start <= start < left.start for start in self._moves)  # "move it from … to …"
        is_range = not is_moved and link != "or" and (link not in ("and", "plus") or left.bound == "between")

        if "clock" in one and "clock" in two and not (_has_day(one) and _has_day(two)):
            reads = self._read_clocks(left, right, one, two, is_range)
        elif _precision(one) != _precision(two):
            reads = self._read_ends(left, right, one, two, backwards=_precision(two) > _precision(one))
        elif is_range:
            reads = self._read_ends(left, right, one, two, backwards=self._context(left).direction < 0)
        else:
            return None
        if is_range:
            return [reads]
        return [[read._replace(phrase=replace(read.phrase, bound=""))] for read in reads]

    def _read_ends(
        self, left: Phrase, right: Phrase, one: Fields, two: Fields, backwards: bool
    ) -> list[_Read]:
        """Read one end, and count the other from it: the 3 of "3 to 5 May" is the last 3rd before the 5th of May."""
        context, direction = self._context(left), -1 if backwards else 1
        (anchor, known), (other, rest) = [(left, one), (right, two)][::direction]
        first, second = (
            self._read(anchor, self._with_day(anchor, known), context),
            _Read(other, None, None, None),
        )
        if origin := first.stretch or first.days:
            second = self._read(other, rest, context._replace(origin=origin.start, direction=direction))
        return [first, second][::direction]

    def _read_clocks(
        self, left: Phrase, right: Phrase, one: Fields, two: Fields, is_range: bool
    ) -> list[_Read]:
        """Two times of day with one day between them. The one that says "am" or "pm" is read first, on that day."""
        day = _only({**one, **two}, DAY_FIELDS)
        first, second = (_only(each, each.keys() - DAY_FIELDS) for each in (one, two))
        backwards = _is_marked(two) and not _is_marked(one)
        # "at 5pm or 9am" does not run into the next day.
        if not is_range and _is_marked(one) == _is_marked(two):
            pairs = (left, first | day), (right, second | day)
            reads = [self._read(each, self._with_day(each, own), self._context(left)) for each, own in pairs]
        else:
            ends = (first, second | day) if backwards else (first | day, second)
            reads = self._read_ends(left, right, *ends, backwards)
            if not is_range and all(read.stretch for read in reads) and _hours_apart(reads) > 6:
                reads[not backwards] = reads[not backwards]._replace(stretch=None)  # the 3 of "at 4pm or 3"
        days = reads[backwards].days
        return [
            read._replace(days=days if _has_day(own) else None)
            for read, own in zip(reads, (one, two), strict=True)
        ]

    def _with_day(self, phrase: Phrase, fields: Fields) -> Fields:
        """A time of day with no day takes its sentence's, as in "tomorrow I could come at 5pm", if the tense fits."""
        if _has_day(fields) or not fields.keys() & {"clock", "period"}:
            return fields
        start, end = sentence_around(self._text, phrase.start)
        others = [other for other in self._phrases if start <= other.start < end and _has_day(other.fields)]
        earlier = [other for other in reversed(others) if other.start < phrase.start]
        context = self._context(phrase)
        for other in [*earlier, *others]:
            try:
                found = days_of(other.fields, self._context(other))
            except UNREADABLE:
                return {**fields, "unclear": ""}
            if not found or found.grain != "day" or found.is_interval:
                continue
            if found.start <= context.today if context.direction < 0 else found.start >= context.today:
                period = {} if "clock" in other.fields else _only(other.fields, {"period"})
                return {**period, **fields, "digits": found.start.date().isoformat()}
        return fields

    def _context(self, phrase: Phrase) -> Context:
        cues, sentence = self._language.cues, self._text[slice(*sentence_around(self._text, phrase.start))]
        tense = self._language.tense(self._text, phrase.start)
        if tense == "past" and LOOKS_AHEAD.search(phrase.parts[0].before):
            tense = "present"
        halves = [
            half
            for half, cue in (("am", "early"), ("pm", "late"))
            if cue in cues and cues[cue].search(sentence)
        ]
        return Context(
            now=self._now.replace(tzinfo=None, microsecond=0),
            zone=self._now.tzinfo,
            locale=self._locale,
            order=self._order,
            direction={"future": 1, "present": 0}.get(tense, -1),
            twelve_hours="late" in cues,
            half_day=halves[0] if len(halves) == 1 else "",
            is_birth=bool(BIRTH.search(sentence)),
        )

    def _read(self, phrase: Phrase, fields: Fields, context: Context) -> _Read:
        stretch = days = zone = None
        with suppress(*UNREADABLE):
            days = days_of(fields, context)
            zone = zone_of(fields, context)
            stretch = resolve(fields, context)
        return _Read(phrase, stretch, days, zone)


def _link(left: Phrase, right: Phrase) -> str | None:
    """The word that joins them. "À" and "alle" do so only after "de" or "dalle", and may be a part of the right one."""
    first = right.parts[0]
    link = LINK.fullmatch(first.before or ("atto " if "whole_hour" in first.fields else ""))
    return link[1] if link and (link[1] != "atto" or left.bound in ("from", "fromof")) else None


def _only(fields: Fields, names: Container[str]) -> dict[str, str]:
    return {name: value for name, value in fields.items() if name in names}


def _hours_apart(reads: list[_Read]) -> float:
    one, two = (read.stretch.start for read in reads if read.stretch)
    return (two - one) / timedelta(hours=1)


def _has_day(fields: Fields) -> bool:
    return bool(fields.keys() & DAY_FIELDS) and "duration" not in fields


def _order_of(phrases: list[Phrase], usual: str) -> str:
    """One date that has only one reading, such as 15/05, shows the order of the message's others."""
    for phrase in phrases:
        parts = re.findall(r"\d+", phrase.fields.get("digits", ""))[:2]
        if usual != "YMD" and parts and max(map(len, parts)) <= 2 and max(map(int, parts)) > 12:
            return "DMY" if int(parts[0]) > 12 else "MDY"
    return usual


def _filled(left: Fields, right: Fields, link: str) -> tuple[Fields, Fields] | None:
    """The fields of two phrases of one kind. A bare number is of its partner's kind."""

    def like(own: Fields, other: Fields, is_left: bool) -> Fields:
        if "bare" not in own:
            return own
        if "clock" in other and ("day" not in other or not is_left) and link != "atto":
            return {"clock": "", "hour": own["bare"]}
        return {"day": own["bare"]} if "day" in other else own

    one, two = like(left, right, True), like(right, left, False)
    are_clocks = "clock" in one and "clock" in two
    are_days = _has_day(one) and _has_day(two)
    return (one, two) if are_clocks or are_days else None


def _is_marked(fields: Fields) -> bool:
    """Whether the clock says which half of the day it is in."""
    return bool(fields.keys() & {"meridiem", "period"}) or not 0 < int(fields.get("hour", 0)) <= 12


def _precision(fields: Fields) -> int:
    """How much of a date is given, and so need not be counted from the other end of its range."""
    if (
        fields.keys() & {"year", "unit", "days", "today", "shift"}
        or len(re.findall(r"\d+", fields.get("digits", ""))) == 3
    ):
        return 3
    return 2 if fields.keys() & {"month", "digits", "which"} else int("day" in fields)


def _value(group: list[_Read]) -> Any:
    """A moment, or `from` and an exclusive `to`. A range that ends on a day includes that day."""
    first, last = group[0], group[-1]
    assert first.stretch and last.stretch
    start = zoned(first.stretch.start, first.zone)
    is_clock = not last.stretch.is_interval and last.stretch.end - last.stretch.start < timedelta(1)
    end = zoned(last.stretch.start if is_clock else last.stretch.end, last.zone)
    opening, closing = start.isoformat(), end.isoformat()
    if len(group) == 2:
        if end <= start:
            raise ValueError
        return {"from": opening, "to": closing}
    match first.phrase.bound:
        case "after" | "since":
            return {"from": opening, "to": None}
        case "before" | "back":
            return {"from": None, "to": opening}
        case "until":
            return {"from": None, "to": closing}
    return {"from": opening, "to": closing} if first.stretch.is_interval else opening


def _spans(phrase: Phrase) -> tuple[tuple[int, int] | None, tuple[int, int] | None]:
    """Where the phrase gives its day, and where its time of day."""
    if re.search(r"second|minute|hour|\bh\b", phrase.fields.get("length", "")):
        return None, (phrase.start, phrase.end)
    days = [part for part in phrase.parts if part.fields.keys() & DAY_FIELDS or ("bare" in part.fields)]
    rest = [
        part for part in phrase.parts if all(part.start >= day.end or part.end <= day.start for day in days)
    ]
    core = next((part for part in rest if "clock" in part.fields), rest[0] if rest else None)
    if core:  # each is one run of words, on its own side of the other
        days = [day for day in days if (day.start < core.start) == (days[0].start < core.start)]
        rest = [
            part for part in rest if not days or (part.start < days[0].start) == (core.start < days[0].start)
        ]
    if "bare" in phrase.fields:
        rest = days
    return (days[0].start, days[-1].end) if days else None, (rest[0].start, rest[-1].end) if rest else None
