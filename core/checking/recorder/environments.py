"""Write down each step as the program sees it, and stir the environment so that bugs show.

Constant rewards hide a missing mask, so rewards get noise. Observations get a trace of noise, so that
no two are alike. Some episodes are cut off early, so that cut-offs occur at all.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import re
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

from .log import Log

_OLD_STEP = re.compile(r"(?m)^\s*\(?(?:[\w.]+\s*,\s*){3}[\w.]+\)?\s*=\s*[\w.]+\.step\(")


class _Calls(threading.local):
    depth = 0  # wrappers call inwards: the outermost call is logged, and the innermost is stirred
    went_deeper = False


class _Stream:
    """The state of one environment, or of one vector of them."""

    def __init__(self, first: int) -> None:
        self.first = first  # the number of its first environment
        self.seen: Any = None
        self.last_entry: Any = None
        self.resetting: Any = False  # where the next step will only reset


class _Watcher:
    def __init__(self, log: Log) -> None:
        import numpy as np

        self.log, self.np, self.random = log, np, np.random.default_rng(0)
        self.calls, self.lock = _Calls(), threading.RLock()
        self.in_vector = self.can_fail = False
        self.streams: dict[Any, _Stream] = {}
        self.kept: list[Any] = []  # so that no id is used twice

    def watch(self, base: Any) -> None:
        """Watch a class, with all that are or will be derived from it."""

        def wrap(cls: Any, **_: Any) -> None:
            for name in ("step", "reset"):
                if isinstance(vars(cls).get(name), types.FunctionType):
                    setattr(cls, name, self._watched(vars(cls)[name], name == "step"))

        classes = [base]
        for cls in classes:
            classes += [each for each in cls.__subclasses__() if each not in classes]
            wrap(cls)

        def on_subclass(cls: Any, **named: Any) -> None:
            super(base, cls).__init_subclass__(**named)
            wrap(cls)

        base.__init_subclass__ = classmethod(on_subclass)

    def _watched(self, method: Callable[..., Any], is_step: bool) -> Callable[..., Any]:
        @functools.wraps(method)
        def watched(env: Any, *given: Any, **named: Any) -> Any:
            calls = self.calls
            outermost = not calls.depth and not self.in_vector
            is_vector = outermost and any(c.__name__ in ("VectorEnv", "VecEnv") for c in type(env).__mro__)
            calls.depth, calls.went_deeper = calls.depth + 1, False
            self.in_vector |= is_vector
            try:
                result = method(env, *given, **named)
            finally:
                calls.depth -= 1
                self.in_vector &= not is_vector
            if result is None:  # the base class's reset, which only seeds
                return None
            with self.lock:
                if not calls.went_deeper and not hasattr(env, "processes"):
                    result = self._stirred(result, is_step)
                if type(env).__name__ == "TimeLimit" and is_step:
                    result = self._cut_short(env, result)
                calls.went_deeper = True
                if outermost and is_step:
                    self._stepped(env, is_vector, (*given, *named.values())[0], result)
                elif outermost:
                    self._was_reset(env, is_vector, result[0] if isinstance(result, tuple) else result)
            return result

        return watched

    def _stirred(self, result: Any, is_step: bool) -> Any:
        np, random = self.np, self.random
        seen, *rest = result if isinstance(result, tuple) else (result,)
        if isinstance(seen, np.ndarray) and seen.dtype.kind == "f":
            seen = (seen - 1e-3 * random.random(seen.shape) * (seen - 0.01 * (seen == 0))).astype(seen.dtype)
        if is_step:
            # No total may rise past a program's own mark for "solved", so costs stay costs.
            reward, noise = np.asarray(rest[0], float), random.random(np.shape(rest[0]))
            stirred = np.where(
                reward < 0, reward * (1 - noise / 2), (reward + (reward == 0)) * (noise - 0.5) / 2
            )
            rest[0] = stirred if stirred.ndim else float(stirred)
        return (seen, *rest) if isinstance(result, tuple) else seen

    def _cut_short(self, limit: Any, result: Any) -> Any:
        """Only where episodes differ in length anyway: elsewhere a program may rely on their length."""
        seen, reward, failed, *_, info = result
        self.can_fail |= bool(failed) and not info.get("TimeLimit.truncated")
        if failed or not self.can_fail or limit._elapsed_steps < 8 or self.random.random() > 0.025:
            return result
        if len(result) == 5:
            return seen, reward, failed, True, info
        return seen, reward, True, {**info, "TimeLimit.truncated": True}

    def _rows(self, values: Any, count: int) -> Any:
        values = values.detach().cpu() if hasattr(values, "detach") else values
        return self.np.asarray(values).astype("f4").reshape(count, -1)

    def _was_reset(self, env: Any, is_vector: bool, seen: Any) -> None:
        log, count = self.log, env.num_envs if is_vector else 1
        if not log.observed:
            self._describe(env, is_vector)
        stream = self.streams.get(id(env.unwrapped))
        if stream is None:
            stream = self.streams[id(env.unwrapped)] = _Stream(log.streams)
            log.streams += count
            self.kept.append(env)
        elif stream.last_entry:
            log.episodes += int((~stream.last_entry["last"]).sum())
            stream.last_entry["last"][:] = True
        stream.seen, stream.resetting = self._rows(seen, count), self.np.zeros(count, bool)

    def _describe(self, env: Any, is_vector: bool) -> None:
        log, prefix = self.log, "single_" if is_vector and hasattr(env, "single_action_space") else ""
        observations, actions = (getattr(env, f"{prefix}{name}_space") for name in ("observation", "action"))
        kinds = type(observations).__name__, type(actions).__name__
        if kinds[0] != "Box" or len(observations.shape) > 2 or kinds[1] not in ("Discrete", "Box"):
            log.facts["spaces"] = f"observations of {observations} and actions of {actions}"[:300]
            log.finish("spaces")
        log.observed = int(self.np.prod(observations.shape))
        log.choices = int(getattr(actions, "n", 0))
        log.dimensions = 1 if log.choices else int(self.np.prod(actions.shape))

    def _stepped(self, env: Any, is_vector: bool, action: Any, result: Any) -> None:
        np, log, stream = self.np, self.log, self.streams.get(id(env.unwrapped))
        if stream is None or stream.seen.shape[1] != log.observed:
            return
        count, info = len(stream.seen), result[-1]
        seen, ended = self._rows(result[0], count), np.array(result[2], bool).reshape(count)
        infos = [info] if not is_vector else info if isinstance(info, (list, tuple)) else [{}] * count
        if len(result) == 5:
            failed, cut = ended, np.array(result[3], bool).reshape(count) & ~ended
        else:
            cut = ended & [bool(each.get("TimeLimit.truncated")) for each in infos]
            failed = ended & ~cut
        reached, idle = seen.copy(), stream.resetting
        stream.resetting = (failed | cut) & is_vector
        for index in np.flatnonzero(stream.resetting):
            finals = info.get("final_obs", info.get("final_observation")) if isinstance(info, dict) else None
            final = infos[index].get("terminal_observation") if finals is None else finals[index]
            if final is not None:  # it has been reset already, and not on a step of its own
                reached[index], stream.resetting[index] = np.ravel(final), False
        log.add(
            "step",
            stream=stream.first + np.arange(count),
            clock=next(log.clock),
            seen=stream.seen,
            action=self._rows(action, count)[:, : log.dimensions],
            reward=self._rows(result[1], count)[:, 0],
            reached=reached,
            failed=failed,
            cut=cut,
            last=(failed | cut) & is_vector,
            idle=idle,
        )
        stream.seen, stream.last_entry = seen, log.tables["step"][-1]
        log.episodes += int(stream.last_entry["last"].sum())
        if not log.steps:
            log.mark("play")
        log.count_steps(count)


def watch_environments(log: Log, source: str) -> None:
    watcher = _Watcher(log)
    has_gym = bool(re.search(r"\bgym\b", source) and importlib.util.find_spec("gym"))
    is_wanted = {"gymnasium": importlib.util.find_spec("gymnasium"), "gym": has_gym}
    for name in [name for name in is_wanted if is_wanted[name]]:
        library: Any = importlib.import_module(name)
        watcher.watch(library.Env)
        vector = getattr(getattr(library, "vector", None), "VectorEnv", library.Env)
        if not issubclass(vector, library.Env):
            watcher.watch(vector)
        library.make = library.envs.registration.make = _windowless(library.make, log)
    if not has_gym:
        _gymnasium_as_gym(four_results=bool(_OLD_STEP.search(source)))
    if "stable_baselines3" in source and importlib.util.find_spec("stable_baselines3"):
        watcher.watch(importlib.import_module("stable_baselines3.common.vec_env").VecEnv)


def _windowless(make: Callable[..., Any], log: Log) -> Callable[..., Any]:
    @functools.wraps(make)
    def make_windowless(*given: Any, **named: Any) -> Any:
        if named.get("render_mode") == "human":
            del named["render_mode"]
        env = make(*given, **named)
        if getattr(env.unwrapped, "render_mode", None) is None:
            env.render = env.unwrapped.render = lambda *_, **__: None
        log.facts.setdefault("environment", str(env.spec.id)[:100])
        log.facts.setdefault("step_cap", env.spec.max_episode_steps)
        return env

    return make_windowless


def _gymnasium_as_gym(four_results: bool) -> None:
    """Let `import gym` find Gymnasium, with the interface of Gym 0.25 if the program expects that."""
    gymnasium: Any = importlib.import_module("gymnasium")

    class OldInterface(gymnasium.Wrapper):
        def __getattr__(self, name: str) -> Any:
            if name == "env":
                raise AttributeError(name)
            return getattr(self.env if hasattr(self.env, name) else self.unwrapped, name)

        def seed(self, seed: int | None = None) -> None:
            self.env.reset(seed=seed)

        def reset(self, **named: Any) -> Any:
            return self.env.reset(**named)[0]

        def step(self, action: Any) -> Any:
            seen, reward, failed, cut, info = self.env.step(action)
            return seen, reward, failed or cut, {**info, "TimeLimit.truncated": cut and not failed}

        def render(self, *_: Any, **__: Any) -> None:
            pass

    for name in [name for name in sys.modules if name.startswith("gymnasium.")]:
        sys.modules[name.replace("gymnasium", "gym", 1)] = sys.modules[name]
    gym: Any = types.ModuleType("gym")
    vars(gym).update(vars(gymnasium))
    sys.modules["gym"] = gym
    if four_results:
        gym.make = lambda *given, **named: OldInterface(gymnasium.make(*given, **named))
