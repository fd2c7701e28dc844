"""A comparison's results as plain sentences. Each says only what its pairs have shown."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..settings.config import SETTINGS
from ..settings.notation import listed, show_setting

LONGEST = 260  # characters in a sentence that names every loser
_NUMBERS = "none", "one", "two", "three", "four", "five", "six", "seven"


class Claim(NamedTuple):
    """What is claimed of a winner, in the singular and the plural."""

    one: str
    several: str


SOONER = Claim("solves sooner", "solve sooner")
MORE_OFTEN = Claim("solves it more often", "solve it more often")
HIGHER = Claim("ends with a higher score", "end with a higher score")
MORE_AREA = Claim("has more area under its curve", "have more area under their curves")
OF_CHOICES = "Each pair differs in that setting alone. A winner is better on some measure and worse on none."


def choice(name: str, values: Sequence[Any], wins: Sequence[Any]) -> str:
    """One setting with two values. `wins` has the winning value of each pair that had a winner."""
    better, worse = sorted(dict.fromkeys(values), key=wins.count, reverse=True)
    label, pairs = SETTINGS[name].label, f"of {len(values) // 2} pairs"
    first, second = (show_setting(name, each) for each in (better, worse))
    if not wins:
        return f"{label}: no winner in any {pairs}."
    losses = f", and loses in {wins.count(worse)}" * (worse in wins)
    return f"{label}: {first} beats {second} in {wins.count(better)} {pairs}{losses}."


def together(claims: Iterable[Claim]) -> Claim:
    return Claim(*map(listed, zip(*claims, strict=True)))


def quoted(names: Collection[str]) -> dict[str, str]:
    """Names as they stand in a sentence. Single capitalised words, such as PPO, need no quotes."""
    are_plain = all(name[:1].isupper() and " " not in name for name in names)
    return {name: name if are_plain else f"“{name}”" for name in names}


def sentence(names: Sequence[str], wins: Iterable[tuple[str, str]], claim: Claim) -> str:
    """Who is unbeaten, and whom they beat. `names` are in order of merit, and `wins` are (winner, loser)."""
    wins = set(wins)
    leaders = [name for name in names if not any(loser == name for _, loser in wins)]
    groups: dict[tuple[str, ...], list[str]] = {}
    for leader in leaders:
        if beaten := tuple(name for name in names if (leader, name) in wins):
            groups.setdefault(beaten, []).append(leader)
    clauses = [f"{_subject(group, claim)} than {listed(beaten)}" for beaten, group in groups.items()]
    full = f"{', and '.join(clauses)}{_undecided(leaders, groups)}."
    return full if len(full) <= LONGEST or len(names) < 5 else _brief(len(names), leaders, groups, claim)


def _brief(count: int, leaders: list[str], groups: Mapping[tuple[str, ...], list[str]], claim: Claim) -> str:
    """Names each leader once, and only counts those that they beat."""
    winners = [name for name in leaders if any(name in group for group in groups.values())]
    fewest, level = min(map(len, groups)), [name for name in leaders if name not in winners]
    whom = (
        f"the other {_NUMBERS[fewest]}"
        if fewest + len(winners) == count
        else f"at least {_NUMBERS[fewest]} of the others"
    )
    tie = (
        f"; we cannot tell {'it' if len(winners) == 1 else 'them'} from {listed(level, 'or')}"
        if level
        else _undecided(leaders, {(): winners})
    )
    return f"{_subject(winners, claim)} than {whom}{tie}."


def _subject(group: list[str], claim: Claim) -> str:
    verb = claim.one if len(group) == 1 else f"{'both' if len(group) == 2 else 'all'} {claim.several}"
    return f"{listed(group)} {verb}"


def _undecided(leaders: list[str], groups: Mapping[tuple[str, ...], list[str]]) -> str:
    if len(leaders) == 1:
        return ""
    if list(groups.values()) == [leaders]:
        return f"; we cannot tell those {_NUMBERS[len(leaders)]} apart"
    return f"; we cannot tell {listed(leaders)} apart"
