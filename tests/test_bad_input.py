"""Every refusal names its cause, and no valid setting crashes. CI also runs this with bounds checks."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import core
from core.analysis.curves import diagnostic_curves, learning_curves
from core.analysis.one_update import one_update
from core.experiments import cost
from core.files.experiments import to_bytes
from core.files.onnx.export import policy_to_onnx
from core.settings.config import BASELINES, FIELDS, GROUP_BASELINES, SETTINGS
from core.settings.notation import read_config, write_config
from ui import links
from ui.state import Lab


def values_of(name):
    stops = SETTINGS[name].stops
    return st.sampled_from(stops) if stops else st.booleans()


CHOICES = {name: values_of(name) for name in core.Config.model_fields} | {
    "algorithm": st.sampled_from(["reinforce", "actor-critic", "ppo"]),
    "task": st.sampled_from([*core.TASKS]),
    "sigma_rule": st.sampled_from(["learned", "by-state", "fixed"]),
    "activation": st.sampled_from(["relu", "tanh"]),
    "optimiser": st.sampled_from(["adam", "rmsprop", "sgd"]),
    "hidden": st.lists(st.integers(1, 70) | st.sampled_from([129, 512]), min_size=1, max_size=3),
    "episodes": st.integers(1, 40),
    "steps": st.none() | st.integers(1, 1500),
    "baseline": st.sampled_from(list(BASELINES)),
    "batch_steps": st.none() | st.integers(1, 300),
    "mistake": st.none() | st.sampled_from(list(core.MISTAKES)),
    "physics": st.dictionaries(st.just("gravity"), st.floats(0, 15)),
    "gamma": st.floats(0, 1),
    "envs": st.integers(1, 256),
    "rollout_steps": st.integers(1, 300),
    "minibatches": st.integers(1, 256),
    "max_steps": st.integers(1, 30) | st.sampled_from([500]),
}
configs = (
    st.fixed_dictionaries(CHOICES)
    .filter(lambda values: values["baseline"] not in GROUP_BASELINES or values["episodes_per_update"] > 1)
    .map(lambda values: core.Config(**values))
)


@settings(max_examples=150)
@given(configs, st.integers(0, 2**32 - 1))
def test_any_settings_give_finite_results_or_a_reported_divergence(config, seed):
    assume(cost.step_seconds(config) * max(config.batch_size, 1500) < 0.3)
    experiment = core.load(to_bytes(core.train(config, [seed])))
    [run] = experiment.runs
    assert run.diverged or (
        run.steps == config.steps if config.steps else len(run.episode_lengths) == config.episodes
    )
    task = core.TASKS[config.task]
    pi = run.policy.distribution(np.random.default_rng(0).uniform(-3, 3, (67, len(task.observation))))
    assert np.isfinite(pi).all()
    assert task.actions.is_continuous or ((pi >= 0) & (pi <= 1)).all()
    low, high = task.return_range
    assert low <= core.evaluate(run.policy, 3, record=True, noise=0.1).mean <= high
    assert np.isfinite(one_update(run.checkpoints[-1], config, 1).policy.weights).all()
    for clock in ("episodes", "steps"):
        assert learning_curves(experiment, clock).band.shape[0] == 3
        assert diagnostic_curves(experiment, "explained_variance", clock).band.shape[0] == 3


@given(configs)
def test_settings_survive_text_and_links(config):
    config = config.replace(mistake=config.active_mistake)
    assert (
        read_config(write_config(config)).changes(config)
        == {}
        == config.changes(read_config(write_config(config)))
    )
    for page in ("train", "compare", "sweep", "your_agent"):
        lab = links.read(links.write(Lab(config=config, reference=config, page=page)), Lab(page=page))
        assert config.changes(lab.reference if page == "your_agent" else lab.config) == {}


@pytest.mark.parametrize("name", core.Config.model_fields)
@pytest.mark.parametrize("value", [math.nan, math.inf, -1, 10**12, "soon", [[]]])
def test_a_bad_value_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        core.Config(**{name: value})


def test_asking_for_episodes_lifts_a_presets_step_budget():
    linked = links.read({"preset": ["ppo"], "episodes": ["50"]}, Lab(page="train")).config
    assert linked == read_config("ppo episodes=50") == core.PRESETS["ppo"].replace(steps=None, episodes=50)


def test_every_setting_has_help_and_valid_stops():
    for name in core.Config.model_fields:
        assert len(SETTINGS[name].help) > 40
        assert not SETTINGS[name].stops or FIELDS[name].default in SETTINGS[name].stops
        for stop in SETTINGS[name].stops:
            assert getattr(core.Config(**{name: stop}), name) == stop


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: core.Config(learnin_rate=1), "no setting called learnin_rate"),
        (lambda _: core.Config(hidden=(8, 8, 8, 8)), "hidden"),
        (lambda _: core.Config(hidden=()), "turn linear_policy on"),
        (lambda _: core.Config(algorithm="ppo", envs=256, rollout_steps=8192), "envs × rollout_steps"),
        (lambda _: core.train(core.Config(episodes=10**6), range(1000)), "limit"),
        (lambda _: core.train(core.Config(steps=10**8, hidden=(512,) * 3, critic_steps=8), [0]), "hours"),
        (lambda _: core.train(core.Config(hidden=(512,) * 3, episodes=1), range(500)), "MB"),
        (
            lambda _: core.train(
                core.Config(algorithm="ppo", hidden=(512,) * 3, epochs=100, rollout_steps=4096), [0]
            ),
            "One update",
        ),
        (lambda _: core.train(seeds=range(10**15)), "seeds"),
        (lambda _: core.train(seeds=[]), "seeds"),
        (lambda _: core.train(seeds=0), "seeds"),
        (lambda _: core.train(seeds=[1, 1]), "differ"),
        (lambda _: core.train(seeds=[-1]), "seeds"),
        (lambda _: core.train(seeds=[0.5]), "seeds"),
        (lambda _: core.train("ppo"), "config"),
        (lambda _: core.train(core.Config().model_copy(update={"envs": 0, "algorithm": "ppo"})), "envs"),
        (lambda p: p.prob_right(np.zeros((3, 5))), "shape"),
        (lambda p: p.prob_right(np.zeros((2, 2, 4))), "shape"),
        (lambda p: p.prob_right([[0, 0, math.nan, 0]]), "NaN"),
        (lambda p: p.prob_right("left"), "numbers"),
        (lambda p: core.evaluate(p, 0), "episodes"),
        (lambda p: core.evaluate(p, 10**9), "episodes"),
        (lambda p: core.evaluate(p, noise=math.nan), "noise"),
        (lambda p: core.evaluate(p, physics=core.Physics(half_length=0)), "half_length"),
        (lambda _: core.evaluate("policy.onnx"), "Policy"),
        (lambda _: core.compare({"one": core.Config()}), "two to eight"),
        (lambda _: core.sweep(core.Config(), [core.Axis("epochs", (1, 2))]), "epochs has no effect"),
        (
            lambda _: core.sweep(
                core.Config(), [core.Axis.read("gamma=0:1:20"), core.Axis.read("episodes=1:99:20")], 100
            ),
            "runs",
        ),
        (lambda _: core.Axis.read("gamma=0:2:3"), "gamma"),
        (lambda _: core.Axis.read("activation=relu:tanh:3"), "list its values"),
        (lambda _: core.judge_curves([[np.nan]]), "NaN"),
    ],
)
def test_refusals_name_the_cause(call, cause, small_experiment):
    with pytest.raises(ValueError, match=cause):
        call(small_experiment.runs[0].policy)


def damaged(original, rng):
    data = bytearray(original)
    for _ in range(rng.integers(1, 4)):
        at = (
            int(len(data) * rng.random() ** rng.choice([1, 4]))
            if rng.random() < 0.7
            else len(data) - 1 - rng.integers(min(len(data), 200))
        )
        data[at : at + rng.choice([0, 1, 1, 1, 30])] = rng.bytes(rng.choice([0, 1, 1, 1, 4]))
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.1 else data)


@pytest.mark.parametrize("kind", ["experiment", "policy", "foreign policy", "log"])
def test_a_damaged_file_is_refused_or_usable(kind, small_experiment, data):
    original, use = {
        "experiment": (
            to_bytes(small_experiment),
            lambda b: core.evaluate(core.load(b).runs[0].policy, 2).lengths,
        ),
        "policy": (
            policy_to_onnx(small_experiment.runs[0].policy),
            lambda b: core.evaluate(core.load_policy(b), 2, True).lengths,
        ),
        "foreign policy": (
            (data / "sb3_ppo.onnx").read_bytes(),
            lambda b: core.load_policy(b).greedy_action(np.zeros((2, 4))),
        ),
        "log": ((data / "sb3_ppo.monitor.csv").read_bytes()[:600], core.read_curve),
    }[kind]
    rng, refusals = np.random.default_rng(0), []
    for _ in range(300):
        try:
            assert np.isfinite(use(damaged(original, rng))).all()
        except ValueError as error:
            refusals.append(error)
    assert refusals
    assert all(isinstance(error, core.Refusal) for error in refusals)


WORDS = [
    *FIELDS,
    "preset",
    "pin",
    "axis",
    "question",
    "compare_seeds",
    "self",
    "ppo",
    "nan",
    "1e999",
    "-1",
    "0.5",
    "3",
    "²",
    "9" * 5000,
]
link_text = st.lists(
    st.sampled_from([*WORDS, "=", ":", ",", " ", "x"]) | st.text(max_size=3), max_size=7
).map("".join)


@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(WORDS), st.lists(link_text, min_size=1, max_size=2), max_size=2))
def test_a_damaged_link_is_refused_briefly_or_usable(link):
    try:
        lab = links.read(link, Lab(page="sweep"))
    except ValueError as error:
        assert len(str(error)) < 900
    else:
        assert links.read(links.write(lab), Lab(page="sweep")).seeds == lab.seeds
