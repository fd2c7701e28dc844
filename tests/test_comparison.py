"""Compare's sentences are read back into claims, and each claim is held against the table."""

import re

import numpy as np
import pytest

import core
from core.analysis import ranking
from core.analysis.comparison import Arm, Comparison, plan_comparison
from core.analysis.trials import Trial
from core.experiments.memo import Memo
from core.settings.notation import name_configs, read_config
from core.settings.questions import QUESTIONS

NEVER = [np.inf] * 30


def arm(name, scores, steps, areas=None, **settings):
    rows = zip(scores, steps, [np.nan] * len(scores) if areas is None else areas, strict=True)
    trials = (Trial(i, score, when, False, np.zeros(1), area) for i, (score, when, area) in enumerate(rows))
    return Arm(name, core.Config(**settings), tuple(trials))


def around(centre, seed, count=30):
    return np.random.default_rng(seed).normal(centre, centre / 20, count)


def test_leaders_that_cannot_be_told_apart_share_the_credit():
    arms = [
        arm(name, [500] * 30, around(steps, seed))
        for seed, (name, steps) in enumerate({"REINFORCE": 35e3, "Actor-critic": 20_200, "PPO": 20e3}.items())
    ]
    leaders = sorted(arms[1:], key=lambda each: np.median(each.steps_to_solve))
    assert Comparison(tuple(arms)).verdict == (
        f"{leaders[0].name} and {leaders[1].name} both solve sooner than REINFORCE; we cannot tell those two "
        "apart. We cannot tell which ends with a higher score."
    )


@pytest.mark.parametrize(
    ("arms", "words"),
    [
        (
            (arm("poor", around(100, 0), NEVER), arm("good", around(400, 1), around(9e3, 2))),
            "“good” solves sooner and ends with a higher score than “poor”.",
        ),
        (
            (arm("Scaled", [500] * 30, [*around(9e3, 0, 12), *NEVER[12:]]), arm("Raw", [500] * 30, NEVER)),
            "Scaled solves it more often than Raw. We cannot tell which ends with a higher score.",
        ),
        (
            (arm("A", around(300, 0), NEVER), arm("B", around(100, 0), NEVER)),
            "No seed solved it. A ends with a higher score than B.",
        ),
        (
            (arm("fragile", [500] * 26 + [9] * 4, NEVER), arm("steady", [498] * 30, NEVER)),
            "With 30 seeds each, we cannot tell these apart on final score or on steps to solve.",
        ),
        (
            (arm("A", [500] * 4, [1, 2, 3, 4]), arm("B", [9] * 4, NEVER[:4])),
            "With 4 seeds each, there are too few for any verdict: use at least 6.",
        ),
        (
            (arm("Capped", [500] * 30, NEVER, max_steps=200), arm("Free", [500] * 30, around(9e3, 0))),
            "We cannot tell which ends with a higher score. Steps to solve are not measured for Capped. "
            "Solved means a mean of 475, which a cap of 200 steps rules out. Curves of different kinds "
            "(every episode with a cap of 200 and every episode with a cap of 500) are not tested against "
            "each other on area.",
        ),
        (
            (arm("A", [500] * 30, NEVER, around(400, 0)), arm("B", [500] * 30, NEVER, around(250, 1))),
            "No seed solved it. We cannot tell which ends with a higher score. A has more area under its "
            "curve than B.",
        ),
        (
            (
                arm("A", around(400, 0), around(9e3, 0), around(400, 0)),
                arm("B", [9] * 12, NEVER[:12], [9] * 12),
            ),
            "A solves sooner, ends with a higher score and has more area under its curve than B.",
        ),
        (
            (arm("A", [500] * 30, NEVER), arm("B", [9], NEVER[:1])),
            "There are too few seeds of B for any verdict: use at least 6.",
        ),
    ],
)
def test_verdicts(arms, words):
    assert Comparison(arms).verdict == words


def test_a_perfect_run_under_a_low_cap_has_not_failed():
    assert arm("Capped", [500] * 30, NEVER, max_steps=200).summary["failed"].text(".0%") == "–"


@pytest.mark.parametrize("count", range(2, 9))
def test_the_fewest_seeds_are_enough_for_a_clear_case(count):
    fewest = Comparison(tuple(arm(str(n), [1, 2], [1, 2]) for n in range(count))).fewest_seeds
    arms = (arm(f"A{n}", around(300, n, fewest), around(10 ** (n + 2), n, fewest)) for n in range(count))
    assert Comparison(tuple(arms)).verdict.startswith("A0 solves sooner than A1")


def random_comparison(rng):
    seeds, arms = rng.choice([8, 16, 30]), []
    for name in "UVWXYZ"[: rng.integers(2, 7)]:
        steps = rng.lognormal(rng.choice([9, 9.2, 10]), 0.3, seeds)
        steps[rng.random(seeds) < rng.choice([0, 0, 0.3, 0.7, 1])] = np.inf
        arms.append(
            arm(
                name,
                rng.normal(rng.choice([150, 400, 490]), 30, seeds).clip(9, 500),
                steps,
                rng.normal(rng.choice([150, 300]), 30, seeds),
            )
        )
    return Comparison(tuple(arms))


def test_every_sentence_agrees_with_its_table(monkeypatch):
    monkeypatch.setattr(ranking, "LONGEST", 1000)
    rng, claims = np.random.default_rng(0), 0
    for page in (random_comparison(rng) for _ in range(120)):
        arms = {each.name: each for each in page.arms}
        pairs = {frozenset((pair.first.name, pair.second.name)): pair for pair in page.pairs}
        said = set()
        for sentence in page.verdict.split(". "):
            measures = [
                m
                for m, sign in (("speed", "solve"), ("score", "higher"), ("area", "area"))
                if sign in sentence
            ]
            clauses, _, undecided = sentence.partition("; ")
            credited = []
            for clause in clauses.split(", and ") if " than " in clauses else ():
                winners, losers = (re.findall(r"\b[U-Z]\b", side) for side in clause.split(" than "))
                credited += winners
                for winner, loser, measure in ((w, x, m) for w in winners for x in losers for m in measures):
                    claims += 1
                    said.add(measure)
                    contrast = getattr(pairs[frozenset((winner, loser))], measure)
                    assert contrast.winner is arms[winner]
                    assert not contrast.difference.low <= 0 <= contrast.difference.high
                    assert not contrast.chance_better.low <= 0.5 <= contrast.chance_better.high
                    ours, theirs = arms[winner], arms[loser]
                    if measure == "score":
                        assert ours.scores.mean() > theirs.scores.mean()
                    elif measure == "area":
                        assert ours.areas.mean() > theirs.areas.mean()
                    elif "more often" in clause:
                        assert ours.solvers > theirs.solvers
                    else:
                        assert np.median(ours.steps_to_solve) <= np.median(theirs.steps_to_solve)
            level = set(credited if "those" in undecided else re.findall(r"\b[U-Z]\b", undecided))
            assert not any(getattr(pairs[two], m).winner for two in pairs if two <= level for m in measures)
            if credited and "score" in measures:
                assert max(page.arms, key=lambda each: each.scores.mean()).name in {*credited, *level}
        assert said == {
            m for pair in page.pairs for m in ("speed", "score", "area") if getattr(pair, m).winner
        }
        assert "No seed" not in page.verdict or not any(each.solvers for each in page.arms)
    assert claims > 300


@pytest.mark.parametrize(
    ("beaten", "words"),
    [
        ({"A": "BCDE"}, "A solves sooner than the other four."),
        (
            {"A": "CDE", "B": "CDE"},
            "A and B both solve sooner than the other three; we cannot tell those two apart.",
        ),
        (
            {"A": "CDE", "B": "E"},
            "A and B both solve sooner than at least one of the others; we cannot tell those two apart.",
        ),
        ({"A": "DE"}, "A solves sooner than at least two of the others; we cannot tell it from B or C."),
    ],
)
def test_a_sentence_that_would_be_long_counts_the_losers(beaten, words, monkeypatch):
    monkeypatch.setattr(ranking, "LONGEST", 0)
    wins = [(winner, loser) for winner, losers in beaten.items() for loser in losers]
    assert ranking.sentence(list("ABCDE"), wins, ranking.SOONER) == words


@pytest.mark.parametrize(("arms", "pages"), [(2, 150), (8, 25)])
def test_a_configuration_is_seldom_called_different_from_itself(arms, pages):
    halves = core.compare({"a": core.Config(), "b": core.Config()}, seeds=200, steps=40_000).arms
    pool, rng, alarms = [trial for half in halves for trial in half.trials], np.random.default_rng(0), 0
    assert len({trial.seed for trial in pool}) == 400
    for _ in range(pages):
        picks = rng.permutation(len(pool))[: 30 * arms].reshape(arms, 30)
        page = Comparison(
            tuple(Arm(str(n), core.Config(), tuple(pool[i] for i in row)) for n, row in enumerate(picks))
        )
        alarms += "cannot tell these apart" not in page.verdict
    assert alarms <= 0.05 * pages


def test_a_baseline_helps_on_equal_budgets_and_separate_seeds():
    comparison = core.compare(QUESTIONS["baseline"].configs)
    first, second = comparison.arms
    assert comparison.pairs[0].speed.winner is first
    assert comparison.differing_settings == {"baseline": [True, False]}
    assert first.config.steps == second.config.steps == 100_000
    assert len({trial.seed for each in comparison.arms for trial in each.trials}) == 60
    again = core.train(second.config, [second.trials[0].seed])
    assert second.scores[0] == core.evaluate(again.runs[0].policy).mean


def test_nothing_else_moves_a_configurations_seeds():
    configs = QUESTIONS["gamma"].configs
    before = plan_comparison(configs, 10, 1000, 0).jobs
    after = plan_comparison(dict(list(configs.items())[:0:-1]), 20, 5000, 0).jobs
    assert all(seeds[:10] == before[name][1] for name, (_, seeds) in after.items())


def test_finished_runs_are_reused():
    memo, base = Memo(10**8), core.Config(steps=500)
    few, more = (core.train(base, range(count), memo=memo) for count in (2, 3))
    assert more.runs[:2] == few.runs
    assert np.array_equal(more.runs[2].policy.weights, core.train(base, [2]).runs[0].policy.weights)
    memo = Memo(10**8)
    narrow, wide = (
        core.sweep(base, [core.Axis("gamma", v)], n, memo=memo) for v, n in (([0.9], 2), ([0.5, 0.9], 3))
    )
    assert all(a is b for a, b in zip(narrow.cells[0].trials, wide.cells[1].trials, strict=False))
    first, second = (core.compare(QUESTIONS["scaling"].configs, n, 500, memo=memo) for n in (2, 3))
    assert second.arms[1].trials[1] is first.arms[1].trials[1]


def test_a_memo_keeps_within_its_limit():
    memo = Memo(10**6)
    for seed in range(50):
        memo.keep(core.Config(), seed, np.zeros(10**5, np.uint8)[:1])
    assert list(memo.recall(core.Config(), range(50))) == list(range(41, 50))


def test_a_change_that_can_have_no_effect_is_named():
    with pytest.raises(core.Refusal, match="gae_lambda has no effect with REINFORCE"):
        core.compare({"a": core.Config(gae_lambda=0), "b": core.Config(gae_lambda=1)})
    with pytest.warns(UserWarning, match="epochs has no effect with REINFORCE"):
        core.train(core.Config(epochs=9, episodes=1), [0])


@pytest.mark.parametrize(
    ("pins", "names"),
    [
        (["default", "ppo"], ["default", "ppo"]),
        (["ppo epochs=20", "ppo epochs=20 clip=10"], ["Clip range ε 0.2", "Clip range ε 10"]),
        (
            ["gamma=0.9", "ppo", "ppo anneal=off"],
            [
                "default, Discount γ 0.9",
                "ppo, Anneal the learning rates on",
                "ppo, Anneal the learning rates off",
            ],
        ),
        (["ppo", "ppo"], ["ppo", "ppo (2)"]),
    ],
)
def test_pins_are_named_by_what_differs(pins, names):
    assert list(name_configs(map(read_config, pins))) == names


@pytest.mark.parametrize("shifted", [False, True])
def test_every_mix_of_three_choices_is_told_choice_by_choice(shifted):
    def arm(name, config):
        """Reward-to-go adds 100 to a raw score. Standardising adds 100 to a whole episode's."""
        level = 400 if config.reward_to_go or config.standardise else 300
        level += 100 * (shifted and config.batch_steps == 4000) * (1 if config.standardise else -1)
        scores = level - np.arange(30) / 10
        return Arm(
            name, config, tuple(Trial(i, s, np.inf, False, np.zeros(3), s) for i, s in enumerate(scores))
        )

    verdict = core.Comparison(tuple(arm(*each) for each in QUESTIONS["homework"].configs.items())).verdict
    assert "Reward-to-go: on beats off in 2 of 4 pairs." in verdict
    assert f"Standardise advantages: on beats off in {3 if shifted else 2} of 4 pairs." in verdict
    batch = (
        "1,000 beats 4,000 in 2 of 4 pairs, and loses in 2." if shifted else "no winner in any of 4 pairs."
    )
    assert f"Least steps per update: {batch}" in verdict
