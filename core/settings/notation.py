"""Settings as short text, the same in links, on the command line and in labels."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import Refusal
from .config import ALGORITHM_NAMES, SETTINGS, TASK_NAMES, Config
from .mistakes import MISTAKES
from .presets import PRESETS, starting_config

_NAMES = (
    ALGORITHM_NAMES
    | TASK_NAMES
    | {"relu": "ReLU", "adam": "Adam", "rmsprop": "RMSprop", "sgd": "SGD", "by-state": "by state"}
)


def counted(count: float, noun: str) -> str:
    """Such as "1 step" and "2,000 steps"."""
    return f"{count:,.0f} {noun}{'s' * (round(count) != 1)}"


def listed(items: Iterable[str], word: str = "and") -> str:
    """Such as "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} {word} {last}" if others else last


def named_in_sentence(algorithm: str) -> str:
    """Such as "PPO" and "actor-critic"."""
    return ALGORITHM_NAMES[algorithm].replace("Actor", "actor")


def write_value(value: Any) -> str:
    """Text that `Config` reads back as exactly this value."""
    if value is None or isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple) and not (value and isinstance(value[0], int)):  # changes to the physics
        return "+".join(f"{name}:{write_value(number)}" for name, number in value) or "off"
    if isinstance(value, tuple):
        return "x".join(map(str, value))
    return str(value).removesuffix(".0")


def show_value(value: Any) -> str:
    """A value, or its text from `write_value`, as people read it."""
    text = write_value(value)
    return f"{int(text):,}" if text.isdecimal() else _NAMES.get(text, text)


def show_setting(name: str, value: Any) -> str:
    """A setting's value as people read it."""
    names = SETTINGS[name].names
    return names[value] if names else show_value(value)


def preset(name: str) -> Config:
    if name not in PRESETS:
        raise Refusal(f"There is no preset called {name!r:.60}. The presets are {', '.join(PRESETS)}.")
    return PRESETS[name]


def with_changes(name: str | None, changes: Mapping[str, Any]) -> Config:
    """A preset with changes. With none named, Acrobot and Pendulum start from settings that learn them."""
    task = changes.get("task")
    if name is None and task in TASK_NAMES and task in PRESETS:
        return starting_config(task, changes.get("algorithm", PRESETS[task].algorithm)).replace(**changes)
    return preset(name or "default").replace(**changes)


def nearest_preset(config: Config) -> str:
    """The preset that needs the fewest changes to give these settings."""
    return min(PRESETS, key=lambda name: len(config.changes(PRESETS[name])))


def write_config(config: Config) -> str:
    """A preset's name and the changes to it, such as `ppo gamma=0.9 hidden=64x64`."""
    name = nearest_preset(config)
    changes = config.changes(PRESETS[name])
    return " ".join([name, *(f"{key}={write_value(value)}" for key, value in changes.items())])


def name_configs(configs: Iterable[Config]) -> dict[str, Config]:
    """Names for configurations that will share a budget. Each tells its own from all the others."""
    configs = list(configs)
    bases = [nearest_preset(config) for config in configs]
    changes = [config.changes(PRESETS[base]) for config, base in zip(configs, bases, strict=True)]
    named: dict[str, Config] = {}
    for config, base in zip(configs, bases, strict=True):
        kin = [changed for changed, other in zip(changes, bases, strict=True) if other == base]
        differing = [
            name
            for name in Config.model_fields
            if name not in ("steps", "episodes", "mistake")
            and len({changed.get(name, ...) for changed in kin} | ({...} if len(kin) == 1 else set())) > 1
        ]
        parts = [f"{SETTINGS[name].label} {show_setting(name, getattr(config, name))}" for name in differing]
        if mistake := config.active_mistake:  # said even if all share it
            parts.append(f"Mistake: {MISTAKES[mistake].title}")
        name = ", ".join([base] * (len(set(bases)) > 1 or not parts) + parts)
        copies = sum(each == name or each.startswith(f"{name} (") for each in named)
        named[f"{name} ({copies + 1})" if copies else name] = config
    return named


def read_config(text: str) -> Config:
    """The reverse of `write_config`. Without a preset's name, the changes are to the defaults."""
    words = text.split()
    base = words.pop(0) if words and "=" not in words[0] else None
    changes = {name.replace("-", "_"): value for name, _, value in (word.partition("=") for word in words)}
    config = with_changes(base, changes)
    if notes := config.idle_notes(changes):
        raise Refusal(f"In {text!r:.60}: {' '.join(notes)}")
    return config
