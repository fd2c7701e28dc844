import re
import time
from pathlib import Path
from threading import Event

import pytest
from holding import hold
from streamlit.testing.v1 import AppTest

import core
from core.analysis import controllers
from core.checking import EXAMPLE
from core.files.experiments import to_bytes
from core.settings.questions import QUESTIONS
from ui import waiting
from ui.shell import PAGES

ROOT = Path(__file__).parents[1]
QUICK = {"episodes": "80", "seeds": "3"}


def finished(app):
    """Run until no job is under way, as the browser's polling would."""
    deadline = time.monotonic() + 180
    while app.run().progress and time.monotonic() < deadline:
        assert not app.exception
    assert not app.exception and not app.progress
    return app


def opened(page="train", **link):
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120)
    if page != "train":
        app.switch_page(f"pages/{page}.py")
    app.query_params.update(link)
    return finished(app)


def said(elements):
    return " ".join(each.value for each in elements).replace("\\", "").replace("\u2060", "")


def charts(app):
    return len(app.get("vega_lite_chart"))


def described(app):
    return " ".join(chart.proto.alt for chart in app.get("vega_lite_chart"))


def tabs(app):
    return [tab.label for tab in app.main.tabs]


def view(app, tab):
    app.query_params["tab"] = tab.lower().replace(",", "").replace(" ", "-")
    return finished(app)


def control(elements, label):
    [found] = [each for each in elements if each.label == label]
    return found


def labelled(app, label):
    return control(app.button, label)


@pytest.mark.parametrize("page", PAGES)
def test_every_page_works_when_it_is_opened_first(page):
    app = opened(page)
    assert not app.error
    assert app.title[0].value.endswith("?")
    assert app.sidebar.selectbox
    assert charts(app) >= 1


@pytest.mark.parametrize("page", ["train", "policy", "evaluate", "gradients"])
@pytest.mark.parametrize(
    "link",
    [
        QUICK,
        QUICK | {"preset": "actor-critic"},
        {"preset": "ppo", "steps": "5000", "seeds": "2"},
        {"steps": "1", "seeds": "1"},
        {"max_steps": "1", "episodes": "1", "hidden": "1", "gamma": "0", "seeds": "2"},
        QUICK
        | {"learning_rate": "10", "critic_learning_rate": "10", "value_scale": "1000", "hidden": "30x30x30"},
        {"task": "acrobot", "steps": "3000", "seeds": "2", "max_steps": "60"},
        {"task": "pendulum", "steps": "3000", "seeds": "2", "sigma_rule": "by-state", "max_steps": "50"},
    ],
    ids=["reinforce", "actor-critic", "ppo", "one step", "tiny", "wild", "acrobot", "pendulum"],
)
def test_every_view_works_for_every_algorithm_and_at_the_extremes(page, link):
    app = opened(page, **link)
    for tab in [None, *tabs(app)[1:]]:
        app = view(app, tab) if tab else app
        assert "There is no" not in said(app.caption)
        assert not re.search(
            r"\b(nan|inf|1 steps|1 seeds|never to never)\b|∞", said([*app.info, *app.caption])
        )
        assert not app.error, said(app.error)
        assert charts(app) >= 2


def test_a_slider_retrains_and_the_figures_are_the_apis():
    app = opened(seeds="4")
    finished(app.select_slider(key="config-gamma").set_value("0.98").run())
    steps = sorted(core.train(core.Config(gamma=0.98), range(4)).steps_to_solve)
    assert app.metric[1].value == f"{(steps[1] + steps[2]) / 2:,.0f}"
    assert app.query_params == {"gamma": "0.98", "seeds": "4"}
    namespace = {}
    exec(app.code[-1].value, namespace)
    assert sorted(namespace["experiment"].steps_to_solve) == steps


def test_the_sidebar_shows_only_what_applies():
    app = opened(**QUICK)
    labels = lambda: {each.label for each in (*app.sidebar.select_slider, *app.sidebar.toggle)}  # noqa: E731
    assert "Reward-to-go" in labels() and "Epochs" not in labels()
    finished(app.selectbox(key="config-algorithm").set_value("ppo").run())
    assert "Epochs" in labels() and not {"Reward-to-go", "Episodes"} & labels()
    assert control(app.selectbox, "Preset").value == "ppo"


def test_a_bad_entry_is_named_and_changes_nothing():
    app = opened(**QUICK)
    finished(app.text_input(key="config-hidden").set_value("9000").run())
    assert said(app.sidebar.error).count("hidden cannot be") == 1 and not app.main.error
    assert control(app.text_input, "Hidden layers").value == "64"


@pytest.mark.parametrize(
    ("link", "cause"),
    [({"gamma": "2"}, "gamma cannot be '2'"), ({"gama": "1"}, "gama"), ({"preset": "best"}, "'best'")],
)
def test_a_bad_link_is_named(link, cause):
    assert cause in said(opened(**link).error)


@pytest.mark.parametrize("task", core.TASKS)
def test_compiling_shows_empty_axes_and_is_left_out_of_the_time_to_go(task, monkeypatch):
    compiled, finish = Event(), Event()

    def slow_train(*arguments, watch, **options):
        compiled.wait(60)
        watch.report(0.5)
        finish.wait(60)

    monkeypatch.setattr(core, "train", slow_train)
    monkeypatch.setattr(waiting, "is_compiling", lambda: not compiled.is_set())
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120)
    app.query_params.update(task=task, seeds="1")
    assert described(app.run()) == "Axes with no curves yet"
    job = waiting.BOARD.find(app.session_state.tickets["Training"].key)
    job.started -= 3600
    assert "Compiling" in app.run().progress[0].proto.text
    compiled.set()
    while "50%" not in (status := app.run().progress[0].proto.text):
        pass
    assert re.fullmatch(r"Training: 50%, about \d+ s left", status) and not charts(app)
    finish.set()
    assert job.is_done(60)


def test_a_job_past_the_limit_is_refused():
    assert "limit" in said(opened(episodes="1000000", seeds="1000").error)


def test_a_large_job_waits_for_a_click_survives_a_page_switch_and_can_be_stopped(monkeypatch):
    hold(lambda config, seed: config.episodes == 600_000, monkeypatch.setattr)
    app = opened(**QUICK)
    app.select_slider(key="config-episodes").set_value("600000").run()
    assert "larger job: about" in said(app.info)
    assert not app.metric and not charts(app), "the earlier result must not stand for these settings"
    assert app.button(key="start-Training").click().run().progress
    assert app.switch_page("pages/evaluate.py").run().progress
    while "learning curve" not in described(app.switch_page("pages/train.py").run()):
        pass
    finished(app.button(key="stop-Training").click().run())
    assert "partial" in said(app.warning)
    assert "0 seeds finished and 3 did not" in said(app.info) and not app.metric
    assert "was stopped early" in app.code[-1].value
    assert charts(finished(app.switch_page("pages/policy.py"))) == 4

    reloaded = opened(**QUICK | {"episodes": "600000"})
    assert "partial" in said(reloaded.warning) and charts(reloaded)
    reloaded.select_slider(key="config-gamma").set_value("0.9").run()
    assert not reloaded.warning
    assert "partial" in said(reloaded.select_slider(key="config-gamma").set_value("0.99").run().warning)
    assert labelled(reloaded, "Continue").click().run().progress
    reloaded.button(key="stop-Training").click().run()


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("train", {"seeds": "999"}),
        ("compare", {"compare_seeds": "999"}),
        ("sweep", {"sweep_seeds": "99"}),
        ("sweep", {"sweep_seeds": "1", "axis": "gamma=0.99", "steps": "50000000"}),
    ],
)
def test_a_link_cannot_start_a_large_job(page, link):
    app = opened(page, **link)
    assert "larger job" in said(app.info)
    assert not charts(app)


def test_a_saved_experiment_opens_on_every_page_and_outlasts_a_bad_file(small_experiment, monkeypatch):
    app = opened(**QUICK)
    monkeypatch.setattr(core, "train", None)
    finished(app.file_uploader[-1].upload("a.safetensors", to_bytes(small_experiment)).run())
    finished(app.file_uploader[-1].upload("b.safetensors", to_bytes(small_experiment)[:-9]).run())
    assert "b.safetensors: " in said(app.sidebar.error) and "truncated" in said(app.sidebar.error)
    for page in ("policy", "evaluate", "gradients"):
        finished(app.switch_page(f"pages/{page}.py"))
        assert "Opened from a.safetensors" in said(app.info)
        assert app.selectbox(key="seed").options == ["Median seed", "Seed 3", "Seed 9"]
    monkeypatch.undo()
    assert "showed a saved experiment from an upload" in said(opened("evaluate", **app.query_params).warning)
    assert "Opened from" not in said(finished(labelled(app, "Close").click().run()).info)


def test_a_link_carries_the_seed_checkpoint_tab_and_axes():
    app = opened("policy", **QUICK)
    finished(app.selectbox(key="seed").set_value(2).run())
    control(app.main.select_slider, "Checkpoint").set_value("0 steps")
    app.toggle(key="policy-everywhere").set_value(True)
    app.toggle(key="policy-classical").set_value(True)
    finished(app.selectbox(key="policy-across").set_value("Cart position").run())
    finished(control(app.slider, "Cart velocity (m/s), held at").set_value(1.5).run())
    assert "extrapolation" in said(app.caption)
    view(app, "Survival")
    again = opened("policy", **app.query_params)
    assert "Seed 2 at this checkpoint" in said(again.subheader)
    assert control(again.main.select_slider, "Checkpoint").value == "0 steps"
    spec = again.get("vega_lite_chart")[0].proto.spec
    assert all(words in spec for words in ("steps survived", "Cart position (m)", "cart velocity 1.5 m/s"))
    assert said(again.info) == said(app.info)


def test_a_link_to_a_seed_that_is_not_there_says_so():
    assert "There is no seed 99 here" in said(opened("evaluate", seed="99", **QUICK).caption)


def test_a_link_with_a_setting_that_has_no_effect_names_it():
    assert "gae_lambda has no effect with REINFORCE" in said(opened(gae_lambda="0", **QUICK).warning)


def test_one_seeds_view_has_that_seeds_figures():
    run = core.train(seeds=[2]).runs[0]
    app = opened(seeds="4", only="2")
    assert f"Seed 2 solves it after {run.steps_to_solve:,.0f} steps" in said(app.info) and not app.metric


def test_a_longer_horizon_shows_the_drift():
    seeds = {"preset": "textbook", "seeds": "5"}
    assert "A longer horizon" in said(opened("evaluate", preset="ppo", seeds="3").info)
    assert "Of 50 sampled episodes, the " in said(opened("evaluate", horizon="10000", **seeds).info)


def test_the_task_is_chosen_first_and_views_that_do_not_apply_are_absent():
    app = opened("policy", seeds="2")
    assert app.sidebar.selectbox[0].label == "Task" and "Against the optimum" not in tabs(app)
    finished(app.selectbox(key="config-task").set_value("pendulum").run())
    assert app.query_params == {"preset": "pendulum", "seeds": "2"}
    assert "Against the optimum" in tabs(app) and "Survival" not in tabs(app)
    assert "spread σ" in said(app.info)
    assert "Horizon (steps)" not in [
        each.label for each in finished(app.switch_page("pages/evaluate.py")).button_group
    ]


def test_the_gradients_page_answers_its_title_and_leads_to_a_checkpoint_that_teaches():
    app = opened("gradients")
    _, without, with_one, *_ = re.findall(r"noise ([\d.]+×)", said(app.markdown))
    assert f"A baseline cuts the noise from {without} to {with_one}" in said(app.info)
    assert "teach the most" not in said(app.caption)
    app = opened("gradients", preset="ppo", seeds="3", checkpoint="99")
    assert "episodes failed" in said(app.warning) and "teach the most" in said(app.caption)
    assert not finished(app.button(key="livelier").click().run()).warning


@pytest.mark.parametrize("question", QUESTIONS)
def test_every_question_is_answered(question):
    app = opened("compare", question=question, compare_seeds="6", compare_steps="10000")
    assert not app.error and "does not use the sidebar" in said(app.caption)
    assert said(app.info) == core.compare(QUESTIONS[question].configs, 6, 10_000).verdict


def test_pinned_settings_are_compared_and_travel_in_the_link():
    app = opened("compare", compare_seeds="4", compare_steps="5000")
    finished(app.button(key="pin").click().run())
    assert "pinned already" in said(finished(app.button(key="pin").click().run()).error)
    finished(control(app.selectbox, "Preset").set_value("ppo").run())
    finished(app.button(key="pin").click().run())
    assert list(app.table[0].value.index) == ["default", "ppo"]
    assert opened("compare", **app.query_params).table[0].value.equals(app.table[0].value)


def test_every_setting_can_be_swept():
    app = opened("sweep", preset="ppo", steps="1000", sweep_seeds="1", axis="gamma=0.9,0.99")
    names = [name for name in core.Config.model_fields if core.PRESETS["ppo"].applies(name)]
    for name in (name for name in names if name not in ("task", "physics")):
        finished(control(app.selectbox, "Across").set_value(name).run())
        assert not app.error, said(app.error)
        assert app.query_params["axis"].startswith(f"{name}=")
    finished(control(app.selectbox, "Up").set_value("epochs").run())
    finished(app.slider[-1].set_value(2).run())
    assert app.query_params["axis"][1] == "epochs=1,8"
    assert "fresh seeds" in said(app.info)


def upload(app, *files):
    for name, content in files:
        app.main.file_uploader[-1].upload(name, content)
    return finished(app.run())


def test_each_log_is_judged_by_name_and_a_bad_one_is_refused_alone(data):
    app = opened("your_agent")
    assert "Example: correct code" in said(app.markdown) and "yours" not in said(app.caption).lower()
    names = ("cap_200.txt", "collapsed.txt", "damaged_tail.txt")
    upload(app, *((name, (data / "logs" / name).read_bytes()) for name in names))
    assert "Of 2 runs, 1 collapsed and 1 learns." in said(app.markdown) and "Example" not in said(
        app.markdown
    )
    assert "damaged_tail.txt: " in said(app.error) and "201" in said(app.error)
    assert said(app.caption).count("Read as 600 episodes") == 2
    assert "showed logs from an upload" in said(opened("your_agent", **app.query_params).warning)


def test_an_unclear_column_is_asked_about_and_text_can_be_pasted():
    app = upload(opened("your_agent"), ("two.csv", b"a,b\n" + b"12,30\n9,11\n" * 50))
    assert "Which column of two.csv" in said(app.warning) and list(app.table[0].value) == ["a", "b"]
    finished(app.main.selectbox[1].set_value("b").run())
    app.text_area[0].set_value("\n".join(f"Episode {n} reward {n}" for n in range(10, 400, 10)))
    finished(labelled(app, "Read it").click().run())
    assert "**Pasted text** :blue-badge[Learns]" in said(app.markdown) and "from b" in said(app.caption)
    finished(labelled(app, "Close 2 logs").click().run())
    assert "Example" in said(app.markdown)


def test_speed_is_judged_only_against_chosen_code_and_never_against_tuned_settings(data):
    app = upload(opened("your_agent"), ("run.txt", (data / "numpy_savetxt.txt").read_bytes()))
    assert "correct runs of" not in said(app.markdown)
    finished(app.selectbox(key="code").set_value("textbook").run())
    assert "correct runs of textbook REINFORCE with a baseline (textbook)" in said(app.markdown)
    app.selectbox(key="reference-algorithm").set_value("ppo").run()
    assert app.session_state["lab"].reference == core.PRESETS["textbook"].replace(algorithm="ppo")


def test_another_tasks_log_is_read_once_that_task_is_chosen():
    returns = "return\n" + "\n".join(f"{-1200 + 5.25 * n}" for n in range(200))
    app = upload(opened("your_agent"), ("swing.csv", returns.encode()))
    assert "pendulum" in said(app.error)
    finished(app.selectbox(key="config-task").set_value("pendulum").run())
    assert "It rises from -1,150 to -205" in said(app.markdown) and not app.error


@pytest.mark.parametrize(
    ("page", "link", "doing"),
    [
        ("compare", {"compare_seeds": "999"}, "Comparing"),
        ("sweep", {"sweep_seeds": "500"}, "Sweeping"),
        ("your_agent", {"hidden": "128x128"}, "Training correct runs"),
    ],
)
def test_every_long_job_can_be_stopped(page, link, doing, monkeypatch):
    app = opened(page, **link)
    hold(lambda config, seed: True, monkeypatch.setattr)
    app.button(key=f"start-{doing}").click().run()
    finished(app.button(key=f"stop-{doing}").click().run())
    assert "Stopped" in said(app.warning)
    assert not app.error


def test_an_uploaded_policy_works_on_policy_and_evaluate(data):
    app = upload(
        opened("your_agent", tab="your-policy"), ("mine.onnx", (data / "torch_reinforce.onnx").read_bytes())
    )
    assert app.main.selectbox[0].value == "probabilities"
    for page, expected in (
        ("policy", ["Policy and value", "Survival"]),
        ("evaluate", ["Replay", "Robustness"]),
    ):
        assert tabs(finished(app.switch_page(f"pages/{page}.py"))) == expected
        assert not view(app, expected[1]).error
    assert "Greedy actions: mean 300" in said(app.markdown)
    assert "showed a policy from an upload" in said(opened("evaluate", **app.query_params).warning)
    assert "Every seed" in tabs(finished(labelled(app, "Close it").click().run()))


def test_a_dead_curve_points_to_the_checker_which_takes_only_traces(data):
    app = upload(opened("your_agent"), ("dead.txt", (data / "logs" / "one_action.txt").read_bytes()))
    finished(app.button(key="to-your-code").click().run())
    assert "A worked example" in said(app.info) and charts(app) == 1
    assert "train.py: " in said(upload(app, ("train.py", EXAMPLE.read_bytes())).error)
    upload(app, ("train.trace", EXAMPLE.with_suffix(".trace").read_bytes()))
    assert "1 fault" in said(app.info) and "example" not in said(app.info) and not app.error


def test_uploads_that_a_reload_lost_are_named_in_one_notice():
    notice = said(opened("your_agent", tab="your-policy", upload=["logs", "trace", "policy"]).warning)
    assert "showed a policy, logs and a trace from an upload" in notice and notice.count("A link") == 1


def test_compare_takes_eight_pins_and_marks_a_mistake():
    pins = ["mistake=sign", "baseline=running-mean", *(f"gamma=0.{n}" for n in range(1, 7))]
    app = opened("compare", pin=pins, compare_seeds="2", compare_steps="300", measure="area")
    assert "Some of these runs make a mistake on purpose: “Wrong sign”" in said(app.warning)
    assert len(app.table[0].value) == 8 and "Wrong sign" in app.table[0].value.index[0]
    assert "at most eight" in said(opened("compare", pin=[*pins, "ppo"], compare_steps="300").error)


def test_baselines_and_mistakes_can_be_swept_on_the_page():
    app = opened("sweep", episodes="10", sweep_seeds="1", measure="area")
    finished(control(app.selectbox, "Across").select("mistake").run())
    finished(control(app.selectbox, "Up").select("baseline").run())
    finished(app.multiselect[0].set_value(["off", "no-log"]).run())
    assert app.query_params["axis"] == ["mistake=off,no-log", "baseline=off,running-mean,on"]
    assert "has an area of" in said(app.info) and "Some of these runs" in said(app.warning)


def test_changed_physics_are_named_and_the_rival_plays_with_them():
    app = opened("policy", task="pendulum", physics="gravity:3", steps="600", seeds="2")
    assert "The physics is changed: gravity 3." in said(app.info)
    assert "Against the optimum" not in tabs(app)
    weak = core.Physics(force=0)
    assert (
        core.evaluate(controllers.rival("cartpole", weak)).mean
        < 60
        < core.evaluate(core.controller("cartpole")).mean
    )


def test_a_link_can_sweep_the_physics():
    app = opened("sweep", episodes="10", sweep_seeds="1", axis="physics=off,half_length:1")
    assert "The best cell, Physics" in said(app.info) and charts(app) == 1
