import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import core
from benchmarks.logs import outcome
from core.files.logs import MAX_LOG_BYTES, File, UnclearColumnError, files_at, read_files

SAMPLES = Path(__file__).parent / "data" / "logs"
LABELS = json.loads((SAMPLES / "expected.json").read_text())
LENGTHS = [18, 12, 31, 11, 500, 13, 13, 8, 220, 9]
SERIES = pd.Series(LENGTHS)
FRAME = pd.DataFrame({"Episode": range(1, 11), "Length": LENGTHS, "Loss": np.linspace(2.5, 0.1, 10)})


def savetxt(values, **options):
    out = io.StringIO()
    np.savetxt(out, values, **options)
    return out.getvalue()


def printed(line):
    return "".join(
        line.format(n=n, tenth=10 * n, length=length, steps=steps, mean=length + 0.25, shaped=length - 100)
        + "\n"
        for n, (length, steps) in enumerate(zip(LENGTHS, np.cumsum(LENGTHS), strict=True), 1)
    )


def read(content, **options):
    return core.read_log(content.encode() if isinstance(content, str) else content, **options)


def saved(save, *arrays, **named):
    out = io.BytesIO()
    save(out, *arrays, **named)
    return out.getvalue()


@pytest.mark.parametrize("name", LABELS)
def test_the_samples_are_read_as_labelled(name):
    kind, said = outcome(SAMPLES / name, LABELS[name])
    assert kind == "right", said


@pytest.mark.parametrize(
    ("name", "reading", "episodes", "steps"),
    [
        ("iteration_means.tsv", "40 means of 10 episodes, from MeanReturn", None, 372),
        ("printed_every_tenth.txt", "40 single episodes, one in every 10, from latest length", 20, None),
        ("sb3_progress.csv", "13 means, from rollout/ep_len_mean", None, 4096),
        ("sb3_eight_envs", "318 episodes, from l, 8 files merged by time", None, 23),
        ("pytorch.tfevents", "10 episodes, from charts/episodic_length", None, 30),
        ("lengths.npy", "400 episodes, from a column with no name", None, None),
    ],
)
def test_the_reading_and_the_place_of_the_second_score(name, reading, episodes, steps):
    [curve] = core.read_log(SAMPLES / name)
    assert curve.reading == reading
    assert [None if at is None else at[1] for at in (curve.episodes, curve.steps)] == [episodes, steps]


@pytest.mark.parametrize(
    ("name", "episodes", "steps"),
    [
        ("sb3_ppo.monitor.csv", 323, 30_342),
        ("numpy_savetxt.txt", 600, 120_972),
        ("tensorboard_download.csv", 600, 211_498),
    ],
)
def test_real_files(name, episodes, steps, data):
    curve = core.read_curve(data / name)
    assert (len(curve), curve.sum()) == (episodes, steps)


WARNING = "/home/ann/train.py:23: RuntimeWarning: overflow encountered in exp\n  p = np.exp(z1) / 2\n"
FORMS = {
    "savetxt": savetxt(LENGTHS),
    "savetxt with a header": savetxt(np.c_[range(10), LENGTHS], header="episode length"),
    "savetxt in one row": savetxt([LENGTHS], fmt="%d", delimiter=","),
    "savetxt with decimal commas": savetxt(LENGTHS).replace(".", ","),
    "series": SERIES.to_csv(),
    "series without its index": SERIES.to_csv(index=False),
    "series without a header": SERIES.to_csv(header=False),
    "unnamed frame": pd.DataFrame(np.c_[range(10), LENGTHS]).to_csv(index=False),
    "one named column": SERIES.rename("Episode length").to_csv(index=False),
    "one column with decimal commas": SERIES.astype(float)
    .rename("Reward")
    .to_csv(index=False)
    .replace(".", ","),
    "frame": FRAME.to_csv(),
    "upper case": FRAME.to_csv().upper(),
    "tabs": FRAME.to_csv(sep="\t"),
    "European": FRAME.astype(float).to_csv(sep=";", decimal=",", index=False),
    "quoted decimal commas": FRAME.astype(float).to_csv(decimal=",", index=False),
    "empty rows": FRAME.to_csv().replace("\n", "\r\n\r\n,,,\r\n"),
    "title": "Run 3 of 2026\n\n" + FRAME.to_csv(index=False),
    "title that sounds like a column": "Rewards, lengths, losses\n" + FRAME.to_csv(index=False),
    "title and no header": "Episode lengths, run 3\n" + savetxt(LENGTHS, fmt="%d"),
    "title over two bare columns": "My rewards\n" + SERIES.to_csv(header=False),
    "metadata": "Seed,3,\nNote,first try,\n" + FRAME.to_csv(index=False),
    "total": FRAME.to_csv(index=False) + f"Total,{sum(LENGTHS)},\n",
    "running mean beside it": pd.DataFrame(
        {"reward": SERIES, "avg_reward": SERIES.rolling(4).mean()}
    ).to_csv(),
    "newest first": FRAME[::-1].to_csv(index=False),
    "sorted by length": FRAME.sort_values("Length").to_csv(index=False),
    "Markdown": "| Episode | Length |\n|---|---:|\n" + printed("| {n} | {length} |"),
    "aligned": "Episode   Total reward   Loss\n" + printed("{n:7}   {length:12}   0.{n}"),
    "aligned, and summed up": "Episode  Reward\n─────\n"
    + printed("{n:7}  {length:6}")
    + "\nBest of 10: 500\n",
    "among warnings": "Episode  Reward\n" + printed(WARNING + "{n:7}  {length:6}"),
    "under a network's summary": "Layer (type)     Output Shape     Param #\n"
    + printed("dense_{n} (Dense)     (None, 64)     320") * 2
    + printed("episode: {n} score: {length}"),
    "a trial is an episode": "trial,score\n" + printed("{n},{length}"),
    "two environments": "env,reward\n" + printed("CartPole-v1,{length}\nAcrobot-v1,-500"),
    "two workers": "worker,episode,reward\n"
    + "".join(f"{n % 2},{n // 2},{x}\n" for n, x in enumerate(LENGTHS)),
    "JSON by episode": json.dumps(dict(enumerate(LENGTHS))),
    "lists of one": json.dumps([[length] for length in LENGTHS]),
    "last line cut off": FRAME.to_csv(index=False) + "11,4",
    "tensors in cells": "episode,return\n" + printed("{n},tensor([{length}.])"),
    "evaluations between": "phase,reward\n" + printed("train,{length}\neval,500"),
    "a row for each quantity": "tag,step,value\n" + printed("loss,{n},{mean}\nreturn,{n},{length}"),
    "shaped reward": "episode,reward,steps\n" + printed("{n},{shaped},{length}"),
    "tested afterwards": printed("Episode {n} reward {length}")
    + "Testing...\n"
    + printed("Episode {n} reward 500"),
    "list": str(LENGTHS),
    "fenced": f"```python\n# lengths\n{LENGTHS}\n```\n",
    "joined capitals": "EPISODEREWARD,MAXREWARD\n" + printed("{length},500"),
    "closing summary": printed("Episode {n} reward {length}") + "reward 500\n",
    "named list": f"losses = {[0.5] * 10}\nrewards = {[np.float64(length) for length in LENGTHS]}\n",
    "printed array": str(np.array(LENGTHS, float)),
    "array": repr(np.array(LENGTHS, np.float32)),
    "JSON records": FRAME.to_json(orient="records"),
    "JSON columns": FRAME.to_json(),
    "JSON lines, cut off": FRAME.to_json(orient="records", lines=True) + '{"Episode": 11, "Le',
    "nested JSON": json.dumps(
        {"train": {"returns": LENGTHS}, "eval": {"returns": [9, 500], "episodes": [5, 10]}}
    ),
    "TensorBoard's JSON": json.dumps([[1.8e9 + n, n, length] for n, length in enumerate(LENGTHS)]),
    "notebook": json.dumps(
        {"nbformat": 4, "cells": [{"outputs": [{"text": [printed("Episode {n}: {length}")]}]}]}
    ),
    "printed, cut off": printed("Episode {n} reward {length} loss 0.5") + "Episode 11 reward 4",
    "returns one short of lengths": pd.DataFrame({"return": SERIES - 1, "length": SERIES}).to_csv(),
    "steps and cumulative steps": pd.DataFrame({"total_steps": SERIES.cumsum(), "steps": SERIES}).to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_way_of_saving_gives_the_same_curve(form, encoding):
    assert core.read_curve(FORMS[form].encode(encoding)).tolist() == LENGTHS


@pytest.mark.parametrize(
    "line",
    [
        "Episode {n}/500, score: {length}, e: 0.{n}",
        "Run: {n}, exploration: 0.9, score: {length}\nScores: (min: 9, avg: {mean}, max: 300)",
        "global_step={steps}, episodic_return=[{length}.]\nSPS: 300",
        "Episode {n} finished after {length} timesteps",
        "{n} Episode finished after {length}.0 time steps / mean {mean}",
        "[2020-01-01 12:00:{n:02},123] \x1b[32mINFO\x1b[0m: Ep {n}: reward={length}, avg100={mean}",
        "EP{n} EpisodeReward={length}.0",
        "Episode {n}: {length} steps, {mean} sec",
        "Episode:{n}\nReward:{length}\n------",
        "Reward for episode {n}: {length}",
        "Episode {n} | Reward: {length}/500 | Best reward: 500 | Loss: nan",
        "Episode {n} score {length}\nTest episode {n} score 500",
        "Episode {n} score {length}\nEpisode {n} score {length}",
        "episode={n} steps={length} reward=1.0",
        "('Reward', {length}, 'loss', {mean})",
    ],
)
def test_printed_episodes(line):
    assert (
        core.read_curve(("Episodes: 10, seed: 1\n" + printed(line) + "Solved!").encode()).tolist() == LENGTHS
    )


@pytest.mark.parametrize(
    ("line", "window"),
    [
        ("# of episode :{tenth}, avg score : {mean}", None),
        ("epoch: {n} \t loss: 19.3 \t return: {mean}", None),
        ("Episode {tenth}: Average reward over last 10 episodes: {mean}", 10),
        ("Episode {tenth}: avg100={length}.5, avg10={mean}", 10),
        ("Episode {n}: 100-episode average {mean}", 100),
        ("{n}: loss=0.6, reward_mean={mean}, reward_bound={length}", None),
        ("{n}: Min/Mean/Max reward: 8.0/ {mean}/ 500.0", None),
        ("---\n| episodes | {tenth} |\n| mean 100 episode reward | {mean} |\n---", 100),
        (
            "Eval num_timesteps={steps}, episode_reward=50.00 +/- 0.00\nEpisode length: 50.00 +/- 0.00\n---\n"
            "| rollout/ | |\n|   ep_len_mean | {mean} |\n| time/ | |\n|   fps | {length} |\n---",
            None,
        ),
    ],
)
def test_printed_means(line, window):
    [curve] = read(printed(line))
    assert (curve.values.tolist(), curve.averaged, curve.window) == ((SERIES + 0.25).tolist(), True, window)


TWO = [LENGTHS, LENGTHS[::-1]]
LONG = pd.DataFrame({"episode": [*range(10)] * 2, "reward": np.ravel(TWO)})
RUNS = {
    "restart": LONG.to_csv(index=False),
    "header again": LONG[:10].to_csv(index=False) + LONG[10:].to_csv(index=False),
    "seeds in turn": LONG.assign(seed=np.repeat([4, 7], 10)).sort_values(["episode", "seed"]).to_csv(),
    "settings in turn": LONG.assign(lr=np.repeat([0.1, 0.2], 10)).sort_values(["episode", "lr"]).to_csv(),
    "column for each seed": pd.DataFrame({"seed_0": TWO[0], "seed_1": TWO[1]}).to_csv(),
    "Weights & Biases": pd.DataFrame(
        {"Step": range(10), "a - return": TWO[0], "a - return__MAX": 500, "b - return": TWO[1]}
    ).to_csv(index=False),
    "a test between": "Testing...\nTest reward 500\n".join(
        "".join(f"Episode {n} reward {length}\n" for n, length in enumerate(run)) for run in TWO
    ),
    "lists": json.dumps(TWO),
    "record for each run": json.dumps([{"seed": seed, "returns": run} for seed, run in enumerate(TWO)]),
    "array": saved(np.save, TWO),
}


@pytest.mark.parametrize("form", RUNS)
def test_several_runs_in_one_file(form):
    curves = read(RUNS[form])
    assert [curve.values.tolist() for curve in curves] == TWO
    assert curves[0].name != curves[1].name


def test_a_line_for_each_run():
    assert [curve.values.tolist() for curve in read(savetxt(np.tile(TWO, 3)))] == np.tile(TWO, 3).tolist()


def test_a_resumed_run_is_one_run():
    [curve] = read(
        pd.concat([FRAME[:8].assign(Length=[*LENGTHS[:5], 9, 9, 9]), FRAME[5:]]).to_csv(index=False)
    )
    assert curve.values.tolist() == LENGTHS


def test_points_in_a_count_separate_thousands():
    [curve] = read("total steps;mean return\n900;20,5\n12.048;31,25\n1.024.000;400\n")
    assert (curve.values.tolist(), curve.steps.tolist()) == ([20.5, 31.25, 400], [900, 12_048, 1_024_000])


def test_an_array_with_named_fields():
    assert core.read_curve(saved(np.save, FRAME.to_records(index=False))).tolist() == LENGTHS


def test_stable_baselines_evaluations():
    [curve] = read(saved(np.savez, timesteps=[1000, 2000], results=[[9, 10], [100, 200]]))
    assert (curve.values.tolist(), curve.steps.tolist()) == ([9.5, 150], [1000, 2000])
    assert curve.reading.startswith("2 evaluation means of 2 episodes")


@pytest.mark.parametrize("axis", ["episodes", "steps"])
def test_a_thinned_export_keeps_its_places(axis):
    lengths = np.random.default_rng(0).integers(8, 500, 1050)
    places = np.arange(1050) if axis == "episodes" else lengths.cumsum()
    export = pd.DataFrame({"Wall time": 1.8e9, "Step": places, "Value": lengths})
    assert read(export.to_csv(index=False))[0].is_complete
    thinned = export.sample(1000, random_state=0).sort_index()
    [curve] = read(thinned.to_csv(index=False))
    assert curve.sparse
    assert getattr(curve, axis).tolist() == thinned.Step.tolist()


def test_a_tensorboard_download_is_named_by_its_file():
    data = ("Wall time,Step,Value\n" + printed("1.8e9,{n},{length}")).encode()
    batch = read_files([File(f"run-a-tag-{tag}.csv", data) for tag in ("rollout_ep_rew_mean", "charts_SPS")])
    assert [curve.averaged for curve in batch.curves] == [True]
    assert [problem.index for problem in batch.problems] == [1]


def test_an_event_file_that_is_still_being_written():
    data = (SAMPLES / "pytorch.tfevents").read_bytes()
    [curve] = read(data[:-3])
    assert (curve.values.tolist(), curve.env_id) == (LENGTHS, "CartPole-v1")
    assert read(data, column="charts/episodic_return")[0].values.tolist() == LENGTHS


def monitor(name, lengths, seconds_a_step, start=1.7e9):
    rows = pd.DataFrame({"r": lengths, "l": lengths, "t": np.cumsum(lengths) * seconds_a_step})
    return File(
        name, f'#{{"t_start": {start}, "env_id": "CartPole-v1"}}\n{rows.to_csv(index=False)}'.encode()
    )


def test_monitor_files_are_merged_only_within_a_run():
    files = files_at([SAMPLES / "sb3_eight_envs"]) + files_at([SAMPLES / "sb3_ppo_defaults"])
    batch = read_files(files)
    assert batch.origins == [tuple(range(8)), (8,), (9,), (10,)]
    episodes = []
    for file in files[:8]:
        start = json.loads(file.data.splitlines()[0][1:])["t_start"]
        episodes += [
            (start + row.t, row.l) for row in pd.read_csv(io.BytesIO(file.data), skiprows=1).itertuples()
        ]
    assert batch.curves[0].values.tolist() == [length for _, length in sorted(episodes)]


def test_seeds_that_were_started_together_stay_apart():
    lengths = np.random.default_rng(0).integers(8, 200, (3, 100))
    files = [monitor(f"{i}.monitor.csv", lengths[i], 0.001 * (1 + i / 50)) for i in range(3)]
    assert len(read_files(files).curves) == 3


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        (pd.DataFrame({"alpha": LENGTHS, "beta": LENGTHS[::-1]}).to_csv(), ["alpha", "beta"]),
        (pd.DataFrame({"PPO reward": LENGTHS, "DQN reward": TWO[1]}).to_csv(), ["PPO reward", "DQN reward"]),
        (savetxt(np.c_[LENGTHS, SERIES.expanding().mean()]), ["column (1)", "column (2)"]),
        ("name,age\n" + printed("Ann,{length}"), ["age"]),
        ("time/fps,time/iterations\n" + printed("{length},{n}"), ["time/fps"]),
        ("episode,seconds\n" + printed("{n},{length}"), ["seconds"]),
        ("petal length\n" + printed("{length}"), ["petal length"]),
    ],
)
def test_values_never_choose_a_column(text, candidates):
    with pytest.raises(UnclearColumnError) as caught:
        read(text)
    assert caught.value.candidates == candidates
    assert [float(cell) for cell in caught.value.preview[candidates[0]]] == LENGTHS[:5]
    assert core.read_curve(text.encode(), column=candidates[0].upper()).tolist() == LENGTHS


@pytest.mark.parametrize("thousand", ["1,000", "1.000", "1 000", "1'000", "1,000.0", "1.000,0", "1e3"])
@pytest.mark.parametrize(
    "form", ["length\n12\n{}\n13\n", 'ep,length\n1,12\n2,"{}"\n3,13\n', "ep;length\n1;12\n2;{}\n3;13\n"]
)
def test_a_thousand_is_never_one(thousand, form):
    assert core.read_curve(form.format(thousand).encode()).tolist() == [12, 1000, 13]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("length\nnan\n12\n13\n", "Line 2"),
        ("length\nabout 8\n12\n13\n", "Line 2"),
        ("r,l\n#REF!,#REF!\n12,12\n13,13\n", "Line 2"),
        ("Episode  Reward\n" + printed(WARNING + "{n}  {length}") + "11  nan\n", "Line 32"),
        ("length\n12\noops\n13\n", "Line 3"),
        (FRAME.to_csv() + "Killed\n", "Line 12"),
        (FRAME.to_csv(index=False) + "11,1,000,0.5\n", "Line 12 has more cells"),
        (printed("Episode {n} reward {length}") + "Episode 11 reward nan\n", "Line 11"),
        ("ep;reward\n1;21,500\n2;22,125\n", "decimal comma or a thousands"),
        (FRAME.to_csv(index=False) + "#REF!,12,0.5\n", "Line 12, column 'Episode'"),
        ("episode,reward\nabout 1,12\n" + printed("{n},{length}"), "Line 2"),
        ("gamma,mean_reward\n" + printed("0.9{n},{mean}"), "a result for each 'gamma'"),
        ("[12, 13, ..., 500]", "shortened"),
        ('[12, "oops", 13]', "Item 2"),
        (
            "episode,reward\n" + printed("{n},{steps}0") + "".join(f"{n},{n}000\n" for n in range(11, 30)),
            "running total",
        ),
        ("episode,step,score\n" + "".join(f"{n // 9},{n % 9},{n % 9}\n" for n in range(90)), "comes again"),
        (printed("step {n} reward 1.0"), "never reaches"),
        ("return\n12\n-100\n", "negative.*acrobot or pendulum"),
        ("r,l\n" + printed("-{length},{length}"), "negative.*acrobot or pendulum"),
        ("env: Acrobot-v1\n" + FRAME.to_csv(), "Acrobot-v1.*Choose the task acrobot"),
        ("Training on LunarLander-v3\n" + printed("Episode {n} score {length}"), "LunarLander-v3"),
        ("length\n", "no rows"),
        ("", "empty"),
        ("12\n" * 100_001, "100,000 episodes"),
        (b"1" * (MAX_LOG_BYTES + 1), "10 MB"),
        ("[" * 100_000, "nested"),
        (pickle.dumps(LENGTHS), "not a text file"),
        (saved(np.save, np.array([{}, {}])), "pickled"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusals_name_the_cause(content, cause):
    with pytest.raises(core.Refusal, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (savetxt(SERIES.expanding().mean()), "running mean"),
        (SERIES.rename("ep_len_mean").to_csv(), "running mean"),
        ("Wall time,Step,Value\n1.8e9,2048,21.5\n1.9e9,4096,28.25\n", "running mean"),
        ("reward\n20,5\n22,25\n21,75\n", "running mean"),
        ("episode,reward\n" + printed("{tenth},{length}"), "thinned"),
        ("env_step,reward\n" + printed("{tenth}00,{length}"), "thinned"),
        ("reward,loss\n12,0.5\n,0.5\n" + printed("{length},0.5"), "leaving out 1 with no score"),
        (RUNS["restart"], "2 runs"),
    ],
    ids=lambda value: value[:20],
)
def test_read_curve_gives_only_every_episode_of_one_run(text, cause):
    assert read(text)
    with pytest.raises(core.Refusal, match=cause):
        core.read_curve(text.encode())


def test_other_tasks_are_scored_by_their_returns():
    [acrobot] = read("r,l\n" + printed("-{length},{steps}"), task="acrobot")
    [pendulum] = read("r,l\n" + printed("-{mean},200"), task="pendulum")
    assert (acrobot.values.tolist(), acrobot.averaged) == ((-SERIES).tolist(), False)
    assert (pendulum.values.tolist(), pendulum.averaged) == ((-SERIES - 0.25).tolist(), False)
    for text, cause in [
        (FRAME.to_csv(), "No column is named as a return"),
        (str(LENGTHS), "positive.*choose cartpole"),
        (monitor("", LENGTHS, 1).data, "Choose the task cartpole"),
    ]:
        with pytest.raises(core.Refusal, match=cause):
            read(text, task="acrobot")
    with pytest.raises(core.Refusal, match="no task called"):
        read("12\n", task="chess")


def test_means_beside_lists_of_episodes():
    [curve] = read("episode_len_mean,hist_stats/episode_lengths\n" + printed('{mean},"[{length}, 9]"'))
    assert curve.column == "episode_len_mean"


def test_a_folder_counts_the_same_means_once(tmp_path):
    progress = pd.read_csv(SAMPLES / "sb3_progress.csv")
    progress.to_csv(tmp_path / "progress.csv", index=False)
    progress.to_json(tmp_path / "progress.json", orient="records", lines=True)
    assert len(core.read_log(tmp_path)) == 1
    progress.assign(**{"rollout/ep_len_mean": 9.5}).to_json(tmp_path / "other.json", orient="records")
    assert len(core.read_log(tmp_path)) == 2


def test_a_bad_file_is_refused_alone():
    good = FRAME.to_csv().encode()
    batch = read_files([File("a.pt", good), File("b.csv", b"\0\0"), File("Pasted text", good, "Age")])
    assert ([curve.name for curve in batch.curves], batch.origins) == (["a.pt"], [(0,)])
    assert [(index, str(error).split(":")[0]) for index, error in batch.problems] == [
        (1, "b.csv"),
        (2, "Pasted text"),
    ]
    assert batch.columns == [["Length", "Loss"], [], ["Length", "Loss"]]


def test_a_folder_gives_its_logs_and_hides_no_damaged_one(tmp_path):
    for seed in "ab":
        (tmp_path / seed).mkdir()
        (tmp_path / seed / "log").write_text(FRAME.to_csv())
        (tmp_path / seed / "model.pt").write_bytes(pickle.dumps(LENGTHS))
        (tmp_path / seed / "config.yml").write_text("lr: 0.1\ngamma: 0.99\nepisodes: 500\n")
        (tmp_path / seed / "config.json").write_text('{"hidden": [64, 64], "lr": 0.1}')
    assert [curve.name for curve in core.read_log(tmp_path)] == ["a/log", "b/log"]
    (tmp_path / "b" / "log").write_text("12\n13\noops\n")
    with pytest.raises(core.Refusal, match="b/log: Line 3"):
        core.read_log(tmp_path)
    with pytest.raises(core.Refusal, match="Cannot read"):
        core.read_log(tmp_path / "missing")


@settings(max_examples=60)
@example([8, 1000, 1000, 1000], ["episode", "reward", "loss", "fps"], " ", "{:,}")
@given(
    st.lists(st.integers(8, 3000), min_size=3, max_size=15).filter(
        lambda lengths: set(np.diff(lengths)) != {1}
    ),
    st.permutations(["episode", "reward", "loss", "fps"]),
    st.sampled_from(",;\t| "),
    st.sampled_from(["{}", "{:.1f}", "{:,}", "{:e}"]),
)
def test_any_lengths_survive_any_layout(lengths, order, separator, style):
    cells = {
        "episode": range(len(lengths)),
        "reward": list(map(style.format, lengths)),
        "loss": 0.5,
        "fps": 300,
    }
    text = pd.DataFrame(cells)[list(order)].to_csv(sep=separator, index=False)
    if style != "{:,}" or min(lengths) < 1000:
        assert core.read_curve(text.encode()).tolist() == lengths


PIECES = [
    *"\n\n,;\t|:=\"'[]{}()#/- .0159",
    *[
        "nan",
        "1e999",
        "9" * 30,
        "²",
        "٣",
        "null",
        "true",
        "episode",
        "reward",
        "seed",
        "step",
        "value",
        "tag",
        "mean",
    ],
    *["\\ud800", '"a":', "+/-", "\r", "[]", "{}"],
]
ORIGINALS = [
    *(content if isinstance(content, bytes) else content.encode() for content in (FORMS | RUNS).values()),
    *(file.data[:1500] for file in files_at([SAMPLES])),
    saved(np.savez, returns=LENGTHS),
]


def mutated(rng):
    data = bytearray(ORIGINALS[rng.integers(len(ORIGINALS))] if rng.random() < 0.9 else b"")
    for _ in range(rng.integers(1, 5 if data else 40)):
        at = int(len(data) * rng.random() ** 2)
        piece = PIECES[rng.integers(len(PIECES))].encode() if rng.random() < 0.9 else rng.bytes(1)
        data[at : at + rng.choice([0, 0, 1, 8])] = piece
    return bytes(data)


@pytest.mark.filterwarnings("error")
def test_anything_is_read_soundly_or_refused(seed=0, cases=500):
    rng = np.random.default_rng(seed)
    for _ in range(cases):
        file = File("log", mutated(rng))
        batch = read_files([file], "cartpole" if rng.random() < 0.9 else "pendulum")
        assert bool(batch.curves) != bool(batch.problems), file.data
        if batch.columns[0] and rng.random() < 0.3:
            batch = read_files([File("log", file.data, batch.columns[0][-1])])
        for curve in batch.curves:
            assert len(curve.values), file.data
            assert np.isfinite(curve.values).all(), file.data
            for places in curve.episodes, curve.steps:
                assert places is None or (
                    len(places) == len(curve.values) and (np.diff(places) >= 0).all()
                ), file.data


@pytest.mark.parametrize("cell", ["{}", "{}.0", "{:f}"])
def test_a_mean_that_was_rounded_is_still_a_mean(cell):
    lengths = np.random.default_rng(0).permutation(np.arange(10, 200))[:40]
    [curve] = read("epoch,mean_reward\n" + "".join(f"{n},{cell.format(x)}\n" for n, x in enumerate(lengths)))
    assert (curve.averaged, curve.values.tolist()) == (True, lengths.tolist())


def test_each_run_may_close_with_a_summary():
    run = "".join(f"Episode {n}00  Average Score: {n}0.5\n" for n in range(1, 5))
    curves = read(
        "".join(f"Seed {s}\n{run}Solved in 45{s} episodes! Average Score: 196.5\n" for s in range(4))
    )
    assert [curve.values.tolist() for curve in curves] == [[10.5, 20.5, 30.5, 40.5]] * 4


def test_a_mean_for_each_trial_is_read_only_when_asked():
    text = "trial,mean score\n" + printed("{n},{mean}")
    with pytest.raises(core.Refusal, match=r"each 'trial'.*choose the column 'mean score'"):
        read(text)
    assert read(text, column="mean score")[0].values.tolist() == (SERIES + 0.25).tolist()


@pytest.mark.parametrize("name", ["step", "episode", "seed", "worker", "lr"])
def test_a_wide_table_is_not_searched_whole_for_each_run(name, monkeypatch):
    cells = np.random.default_rng(0).integers(10, 99, (12, 500))
    names = [f"reward {n}" for n in range(10)] + [name] * 490
    looks, reindex = [], pd.Series.reindex
    monkeypatch.setattr(pd.Series, "reindex", lambda *a, **named: looks.append(1) or reindex(*a, **named))
    assert len(read(pd.DataFrame(cells, columns=names).to_csv(index=False))) == 10
    assert len(looks) < 10 * 490


@pytest.mark.parametrize(
    "text", ["[1]" * 1_000_001, json.dumps({f"{n}{'x' * 120}": [1, 2] for n in range(1001)})], ids=len
)
def test_too_many_lists_are_refused(text):
    with pytest.raises(core.Refusal, match="too large"):
        read(text)
