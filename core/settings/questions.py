"""Ready-made comparisons. Only the questions are stored: every answer is computed."""

from typing import NamedTuple

from .config import Config
from .presets import PRESETS


class Question(NamedTuple):
    text: str
    configs: dict[str, Config]


_DEFAULT = PRESETS["default"]
_RAW = Config(standardise=False)  # standardising is itself a crude baseline, and would hide the answer
_HASTY = Config(task="acrobot", learning_rate=0.01)  # quick to settle on a habit before it finds the goal
_PENDULUM = PRESETS["pendulum"]
# No part of these updates comes from the critic unless it is the baseline.
_HOMEWORK = Config(baseline=False, bootstrap_cutoff=False, gamma=1, learning_rate=0.01)
_GROUPS = _RAW.replace(bootstrap_cutoff=False, episodes_per_update=4, learning_rate=0.01)

QUESTIONS = {
    "baseline": Question(
        "Does a baseline help?", {"With a baseline": _RAW, "No baseline": _RAW.replace(baseline=False)}
    ),
    "critic": Question(
        "Do you need a critic?",
        {
            "No baseline": _GROUPS.replace(baseline=False),
            "Running mean": _GROUPS.replace(baseline="running-mean"),
            "Critic": _GROUPS,
            "RLOO": _GROUPS.replace(baseline="rloo"),
            "GRPO": _GROUPS.replace(baseline="grpo"),
        },
    ),
    "homework": Question(
        "Reward-to-go, standardising or a larger batch: which helps?",
        {
            f"{credit}, {scale}, {steps:,} steps": _HOMEWORK.replace(
                reward_to_go=to_go, standardise=standardise, batch_steps=steps
            )
            for steps in (1000, 4000)
            for to_go, credit in ((False, "Whole episode"), (True, "Reward-to-go"))
            for standardise, scale in ((False, "raw"), (True, "standardised"))
        },
    ),
    "algorithms": Question(
        "Which algorithm learns fastest?",
        {"REINFORCE": _DEFAULT, "Actor-critic": PRESETS["actor-critic"], "PPO": PRESETS["ppo"]},
    ),
    "entropy": Question(
        "Does an entropy bonus help?",
        {
            "No bonus": _DEFAULT,
            "Bonus 0.01": Config(entropy_bonus=0.01),
            "Bonus 0.3": Config(entropy_bonus=0.3),
        },
    ),
    "cutoff": Question(
        "Does it matter how the cut-off is handled?",
        {"Bootstrap": _DEFAULT, "Treat as failure": Config(bootstrap_cutoff=False)},
    ),
    "scaling": Question(
        "Does scaling the inputs help?", {"Scaled": _DEFAULT, "Raw": Config(scale_inputs=False)}
    ),
    "gamma": Question(
        "How far ahead should it look?", {f"γ = {gamma}": Config(gamma=gamma) for gamma in (0.9, 0.99, 1)}
    ),
    "exploration": Question(
        "Does an entropy bonus help Acrobot find the goal?",
        {
            "No bonus": _HASTY,
            "Bonus 0.03": _HASTY.replace(entropy_bonus=0.03),
            "Bonus 1": _HASTY.replace(entropy_bonus=1),
        },
    ),
    "lambda": Question(
        "How far should Pendulum trust its critic?",
        {f"λ = {lam}": _PENDULUM.replace(gae_lambda=lam) for lam in (0, 0.8, 1)},
    ),
    "sigma": Question(
        "Should Pendulum's spread σ be learned or fixed?",
        {
            "Learned": _PENDULUM.replace(sigma_rule="learned"),
            f"Fixed at {_PENDULUM.sigma}": _PENDULUM,
            "Fixed at 0.1": _PENDULUM.replace(sigma=0.1),
        },
    ),
}
