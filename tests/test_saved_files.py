import csv
import io
import json
import os
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import safetensors
import safetensors.numpy
from test_tasks import gymnasium_returns

import core
from core.analysis.maps import Plane
from core.experiments.training import train_seed
from core.files import experiments
from core.files.experiments import to_bytes
from core.files.onnx.export import policy_to_onnx


def test_an_experiment_comes_back_whole(small_experiment, tmp_path):
    core.save(small_experiment, tmp_path / "a.safetensors")
    loaded = core.load(tmp_path / "a.safetensors")
    assert (loaded.config, loaded.seeds, loaded.partial) == (small_experiment.config, [3, 9], False)
    pd.testing.assert_frame_equal(core.curves_frame(loaded), core.curves_frame(small_experiment))
    for run, original in zip(loaded.runs, small_experiment.runs, strict=True):
        np.testing.assert_equal(run.diagnostics, original.diagnostics)
        for a, b in zip(run.checkpoints, original.checkpoints, strict=True):
            np.testing.assert_equal(
                (a.steps, a.episodes, a.policy.weights, a.critic.weights),
                (b.steps, b.episodes, b.policy.weights, b.critic.weights),
            )
    assert os.listdir(tmp_path) == ["a.safetensors"]


def test_version_1_still_opens(data):
    experiment = core.load(data / "version1.safetensors")
    assert (experiment.seeds, experiment.config.hidden, experiment.config.algorithm) == ([0, 1], (8,), "ppo")
    raw = safetensors.numpy.load_file(data / "version1.safetensors")
    assert core.curves_frame(experiment)["length"].tolist() == raw["episode_lengths"].tolist()
    # The last policy, worked out as docs/files.md describes it.
    weights, state = raw["policy_weights"][-1], np.array([0.1, -0.2, 0.05, 0.3])
    hidden = np.maximum(state * (0.5, 1, 8, 1.5) @ weights[:32].reshape(4, 8) + weights[32:40], 0)
    left, right = hidden @ weights[40:56].reshape(8, 2) + weights[56:]
    assert experiment.runs[1].policy.prob_right(state)[0] == pytest.approx(
        1 / (1 + np.exp(left - right)), abs=1e-6
    )


@pytest.mark.parametrize("name", ["reinforce", "actor-critic", "cleanrl", "rl-zoo"])
def test_version_1_opens_whole_with_the_settings_that_it_was_saved_with(name, data):
    path, state = data / f"version1-{name}.safetensors", [0.1, -0.2, 0.05, 0.3]
    raw, expected = safetensors.numpy.load_file(path), json.loads((data / "version1.json").read_text())[name]
    with safetensors.safe_open(path, "np") as file:
        settings = json.loads(file.metadata()["config"])
    experiment = core.load(to_bytes(core.load(path)))
    [run] = experiment.runs
    assert experiment.config == core.Config(**settings)
    assert not experiment.config.joint_clipping and not experiment.config.reward_on_failure
    assert run.episode_returns.tolist() == raw["episode_lengths"].tolist()
    again = safetensors.numpy.load(to_bytes(experiment))
    np.testing.assert_equal({key: again[key] for key in raw}, raw)
    assert run.policy.prob_right(state)[0] == pytest.approx(expected["prob_right"], rel=1e-5)
    assert run.critic.value(state)[0] == pytest.approx(expected["value"], rel=1e-5)
    assert core.evaluate(run.policy, 5, greedy=True).lengths.tolist() == expected["greedy"]


def test_version_2_opens_whole(data):
    experiment = core.load(data / "version2.safetensors")
    assert experiment.config == core.PRESETS["pendulum"].replace(steps=1500, hidden=(4,), envs=2)
    assert (experiment.seeds, experiment.advantage, experiment.partial) == ([3, 5], None, False)
    assert experiment.runs[1].episode_returns[-1] == -966.4058138785462  # as that release gave them
    assert np.ravel(experiment.runs[0].policy.mean_and_sigma([[1, 0, 0.5]])) == pytest.approx(
        [-0.011035, 1.2], abs=1e-5
    )
    raw = safetensors.numpy.load_file(data / "version2.safetensors")
    np.testing.assert_equal(safetensors.numpy.load(to_bytes(experiment)), raw)


def test_version_3_opens_whole(data):
    experiment = core.load(data / "version3.safetensors")
    changes = {"steps": 1500, "hidden": (4,), "envs": 2, "mistake": "sign", "physics": {"gravity": 12.0}}
    assert (experiment.config, experiment.seeds) == (core.PRESETS["ppo"].replace(**changes), [3, 5])
    assert experiment.runs[1].episode_lengths.sum() == 1491  # as that release gave them
    assert experiment.runs[0].policy.prob_right([[0, 0, 0.1, 0.5]]) == pytest.approx([0.039883], abs=1e-5)
    raw = safetensors.numpy.load_file(data / "version3.safetensors")
    np.testing.assert_equal(safetensors.numpy.load(to_bytes(experiment)), raw)


@pytest.mark.parametrize("task", core.TASKS)
def test_runs_trained_apart_make_an_experiment_that_is_saved_and_exported(task):
    config = core.Config(task=task, episodes=5, hidden=(7,), sigma=0.3, sigma_rule="by-state", epochs=9)
    runs = tuple([*train_seed(config.tidied(), seed)][-1][0] for seed in (4, 2))
    loaded = core.load(to_bytes(core.Experiment(config, runs)))
    assert (loaded.config, loaded.seeds) == (config, [4, 2])
    for run, together in zip(loaded.runs, core.train(config, [4, 2]).runs, strict=True):
        np.testing.assert_equal(run.episode_returns, together.episode_returns)
        np.testing.assert_equal(run.policy.weights, together.policy.weights)
    with pytest.raises(core.Refusal, match="other settings"):
        to_bytes(core.Experiment(config.replace(scale_inputs=False), runs))

    policy, seen = runs[0].policy, Plane.of(task, 5).observations
    exported = core.load_policy(policy_to_onnx(policy))
    assert (exported.task, exported.is_deterministic) == (task, False)
    np.testing.assert_allclose(exported.distribution(seen), policy.distribution(seen), atol=1e-5)


def test_a_failed_write_leaves_the_old_file(small_experiment, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ValueError, match="No space left"):
        core.save(small_experiment, tmp_path / "a")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def edited(data, tensors=None, **metadata):
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
    contents = safetensors.numpy.load(data)
    contents |= {name: change(contents[name]) for name, change in (tensors or {}).items()}
    return safetensors.numpy.save(contents, header | metadata)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d[:-100], "truncated"),
        (lambda d: d[:20], "truncated"),
        (lambda d: b"", "empty"),
        (lambda d: pickle.dumps({"a": 1}), "not a safetensors"),
        (lambda d: safetensors.numpy.save({"w": np.zeros(3)}), "another program"),
        (lambda d: edited(d, version="4"), "version 4"),
        (lambda d: edited(d, config='{"hidden": [9]}'), "policy_weights has the shape"),
        (lambda d: d.replace(rb"scale_inputs\":true", rb"scale_inputs\":   0"), "checksum"),
        (lambda d: edited(d, partial="true"), "checksum"),
        (lambda d: edited(d, version="1"), "checksum"),
        (lambda d: edited(d, {"episode_returns": lambda x: x + 1}), "checksum"),
        (lambda d: edited(d, config='{"gamma": 7}'), "gamma"),
        (lambda d: edited(d, config="[" * 100_000), "inconsistent"),
        (lambda d: edited(d, {"episode_counts": lambda x: x + 1}), "episode_lengths has the shape"),
        (lambda d: edited(d, {"policy_weights": lambda x: x * np.float32("nan")}), "NaN"),
        (lambda d: edited(d, {"policy_weights": lambda x: x * 2}), "checksum"),
        (lambda d: edited(d, {"seeds": lambda x: x.astype(float)}), "wrong type"),
        (lambda d: edited(d, {"episode_lengths": lambda x: x + 500}), "step cap"),
    ],
)
def test_a_bad_file_is_refused_by_cause(damage, cause, small_experiment):
    with pytest.raises(ValueError, match=cause):
        core.load(damage(to_bytes(small_experiment)))


def test_oversized_and_missing_files(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(experiments.MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="too large"):
        core.load(tmp_path / "huge")
    with pytest.raises(ValueError, match="No such file"):
        core.load(tmp_path / "absent")


@pytest.mark.parametrize(
    "settings", [{}, {"hidden": (7, 33, 5), "activation": "tanh", "scale_inputs": False}]
)
def test_an_exported_policy_drives_gymnasium_through_onnxruntime(settings, tmp_path):
    policy = core.train(core.Config(**settings), [0]).runs[0].policy
    core.export_policy(policy, tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    states = np.random.default_rng(0).uniform(-1, 1, (9, 4)).astype(np.float32)
    right = policy.prob_right(states)
    np.testing.assert_allclose(
        session.run(None, {"states": states})[0], np.column_stack([1 - right, right]), atol=1e-4
    )
    lengths = gymnasium_returns(
        "cartpole", lambda seen: session.run(None, {"states": seen[None]})[0].argmax(), 10
    )
    assert np.mean(lengths) == pytest.approx(core.evaluate(policy, 10, greedy=True).mean, rel=0.03)


def test_names_stay_text_in_a_spreadsheet():
    names = ["=1+1", "@SUM(A1)", "-2", " +x", "a;=1", "plain"]
    comparison = core.compare(dict.fromkeys(names, core.Config()), seeds=2, steps=100)
    rows = list(csv.DictReader(io.StringIO(core.to_csv(core.comparison_frame(comparison)))))
    assert [row["name"] for row in rows[::2]] == ["'=1+1", "'@SUM(A1)", "'-2", "' +x", "a;'=1", "plain"]
    assert core.to_csv(pd.DataFrame({"=x": [-2.5]})) == "'=x\n-2.5\n"


def test_the_evaluation_frame_is_tidy(small_experiment):
    frame = core.evaluation_frame(small_experiment, episodes=5)
    assert list(frame) == ["seed", "actions", "episode", "length", "ending"]
    greedy = frame.query("seed == 9 and actions == 'greedy'")["length"].tolist()
    assert (len(frame), greedy) == (
        20,
        core.evaluate(small_experiment.runs[1].policy, 5, greedy=True).lengths.tolist(),
    )
