"""The Pole Lab settings that come closest to a checked program."""

from typing import Any, NamedTuple

from ..errors import Refusal
from ..settings.config import Config
from ..settings.notation import write_value
from ..settings.presets import starting_config
from ..tasks import TASKS

_SAME_NAME = (
    *("gamma", "gae_lambda", "learning_rate", "critic_learning_rate", "entropy_bonus", "clip", "max_steps"),
    *("baseline", "standardise", "summed_loss", "max_grad_norm", "optimiser", "optimiser_epsilon"),
    *("hidden", "activation", "envs", "rollout_steps", "episodes_per_update", "epochs", "minibatches"),
    "update_at_episode_end",
)
# What a PyTorch program on Gymnasium does unless it says otherwise.
_USUAL: dict[str, Any] = {
    "scale_inputs": False,
    "value_scale": 1,
    "quiet_start": False,
    "uniform_start": True,
    "reward_on_failure": True,
    "max_grad_norm": None,
    "anneal": False,
    "critic_steps": 1,
}
# An algorithm that lacks one of these settings acts as if it had this value.
_NEUTRAL = {"envs": 1, "epochs": 1, "minibatches": 1, "gae_lambda": 1, "baseline": True}
UNSEEN = "A trace does not show starting weights, schedules, value clipping or how long the program trains."


class Match(NamedTuple):
    config: Config
    unmatched: list[str]


def nearest_algorithm(method: dict[str, Any]) -> str:
    """An actor-critic that learns from whole episodes' returns is REINFORCE with a baseline."""
    algorithm = str(method.get("algorithm", "reinforce"))
    has_returns = method.get("gae_lambda", 1) == 1 and "episodes_per_update" in method
    return "reinforce" if algorithm == "actor-critic" and has_returns else algorithm


def match(method: dict[str, Any], notes: list[str]) -> Match | None:
    """None if the method is unknown, or its environment is not one of the tasks."""
    family = method.get("environment", "").partition("-")[0]
    task = next((name for name, each in TASKS.items() if each.env_id.partition("-")[0] == family), None)
    if task is None or "gamma" not in method:
        return None
    algorithm = nearest_algorithm(method)
    config = starting_config(task, algorithm).replace(**_USUAL)
    has_bootstrap = algorithm != "reinforce" and "gae_lambda" in method
    config = config.replace(bootstrap_cutoff=has_bootstrap and "cut-off-as-failure" not in notes)
    config = config.replace(reward_to_go="whole-episode-returns" not in notes)
    unmatched = []
    for name in (name for name in _SAME_NAME if name in method):
        try:
            config = config.replace(**{name: method[name]})
            is_matched = config.applies(name) or method[name] == _NEUTRAL.get(name)
        except Refusal:
            is_matched = False
        if not is_matched and name not in ("update_at_episode_end", "optimiser_epsilon"):
            unmatched.append(f"{name.replace('_', ' ')} {write_value(method[name]) or 'none'}")
    others = {
        "its advantages (the trace does not show them)": "baseline" not in method,
        "its clip range": algorithm == "ppo" and not method.get("clip"),
        "its activation": "activation" not in method and method.get("hidden"),
        f"rewards scaled by {method.get('reward_scale')}": method.get("reward_scale", 1) != 1,
        "shaped rewards": method.get("shaped_rewards"),
        "the Huber loss": method.get("huber_loss"),
        "whole-episode returns": "whole-episode-returns" in notes and algorithm != "reinforce",
        "an attached target": "target-not-detached" in notes,
        "its σ": method.get("actions") == "gaussian",
    }
    return Match(config.tidied(), unmatched + [what for what, differs in others.items() if differs])
