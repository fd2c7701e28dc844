"""Why does a baseline help?"""

import pandas as pd
import streamlit as st

from core.analysis import baseline, gradients
from core.analysis.maps import Plane
from core.analysis.one_update import one_update
from core.charts import gradients as charts
from core.charts.maps import action_key, action_map, action_style, heatmap, signed
from core.settings.config import GROUP_BASELINES, SETTINGS
from core.settings.notation import counted
from core.tasks import TASKS
from ui import display, exports, shell, state, subject, text, views, waiting

shell.enter()

MEANINGS = dict(
    zip(
        gradients.ESTIMATORS,
        (
            "Every action is credited with the rewards before it as well as the return after it.",
            "Each action is credited only with the return after it.",
            "The return after the action, minus the critic's value of the state.",
            "The same, shifted and scaled within the batch.",
            "A blend of TD errors that fades by γλ a step.",
            "One reward, plus the change in the critic's value.",
            "The return after the action, minus the mean of such returns in earlier batches.",
            "The return after the action, minus the other episodes' mean return from the same step.",
            "The same, but with this episode in the mean too, and divided by the group's spread.",
        ),
        strict=True,
    )
)


def vague(study: gradients.Study) -> None:
    why = baseline.why_vague(study, checkpoint)
    st.warning(f"Directions are too noisy to judge by here. {why}", icon=":material/warning:")
    if (better := baseline.livelier(run, checkpoint)) is not None:
        label = f"Go to the checkpoint at {counted(run.checkpoints[better].steps, 'step')}"
        state.button(
            label, "livelier", lambda: views.put("checkpoint", str(better)), icon=":material/history:"
        )


def clouds(study: gradients.Study, row: list[gradients.Finding]) -> None:
    for column, finding in zip(st.columns(3), row, strict=False):
        bias = f", biased by {finding.bias:.0f}°" if study.shows_bias(finding) else ""
        with column:
            st.markdown(
                f"**{finding.estimator}**  \nnoise {finding.noise.value:.1f}×{bias}",
                help=MEANINGS[finding.estimator],
            )
            display.show(charts.cloud(finding, study.estimators))


def estimators() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        episodes = views.choose(
            st.segmented_control, "Episodes per update", "batch", gradients.BATCH_EPISODES, 1
        )
        with st.popover("More", icon=":material/tune:"):
            lam = views.choose(
                st.select_slider, "λ for GAE", "lambda", SETTINGS["gae_lambda"].stops, 0.9, width=260
            )
    size = waiting.Size(gradients.study_seconds(config), 10**6, gradients.study_bytes(config))
    study = waiting.require(gradients.study, checkpoint, config, lam, doing="Drawing gradients", size=size)
    text.verdict(baseline.verdict(study, episodes, checkpoint), "scatter_plot")
    if study.is_vague:
        vague(study)
    findings = [each for each in study.findings if each.episodes == episodes]
    clouds(study, findings[:3])
    st.caption(
        "Each dot is one gradient estimate, measured in lengths of their mean, as the noise is. A perfect "
        "one would sit at (1, 0), and those left of the vertical line make the policy worse. Dots beyond "
        "the frame are drawn on its edge."
    )

    st.subheader("Other estimators", anchor=False)
    clouds(study, findings[3:6])
    clouds(study, findings[6:])
    if episodes == 1:
        st.caption("RLOO and GRPO hold episodes against each other. Choose 4 or 16 per update to see them.")

    st.subheader("Noise and bias", anchor=False)
    rows = [
        [
            each.noise.text(".1f"),
            each.agreement.text(".2f"),
            f"{each.bias:.0f}° (up to {each.chance:.0f}°)",
            "biased" if study.shows_bias(each) else "cannot tell",
        ]
        for each in findings
    ]
    st.table(
        pd.DataFrame(
            rows,
            [each.estimator for each in findings],
            ["Noise", "Cosine with the reference", "Mean is off by (chance explains)", "Bias"],
        ),
        border="horizontal",
    )
    st.caption(
        "Noise is how far an estimate typically lies from the mean, in lengths of the mean. The reference "
        f"stands in for the true gradient. It is the mean of {gradients.REFERENCE_EPISODES:,} other episodes "
        f"with a baseline, and its direction is good to about {study.reference_error:.0f}°. The first three "
        "estimators, the running mean and RLOO have no bias in theory. The others can have some, and need "
        "not be less noisy for it: GAE and TD(0) are only as right as the critic, and dividing by a spread "
        "can magnify an episode in which nothing much happened."
    )

    st.subheader("More episodes, less noise", anchor=False)
    display.show(charts.tightening(study.findings))
    st.caption("Four times the episodes halves the noise. They do nothing for bias.")


def step_by_step() -> None:
    meaning = "Each number is another episode from the same checkpoint."
    episode = views.choose(st.selectbox, "Episode", "episode", range(1, 101), 1, width=170, help=meaning)
    size = waiting.Size(bytes=10**5 + checkpoint.policy.weights.nbytes)
    update = waiting.require(one_update, checkpoint, config, episode, doing="Taking one update", size=size)
    task, plane = TASKS[config.task], Plane.of(config.task)
    before, boundary = action_map(checkpoint.policy, plane)
    change, what = action_map(update.policy, plane)[0] - before, action_style(task).title
    left, right = st.columns(2)
    with left:
        display.show(charts.credit(update))
        display.show(charts.advantages(update))
    with right:
        display.show(
            heatmap(plane, change, signed(f"Change in {what.replace('Mean', 'mean')}", change), [boundary])
        )
    st.caption(
        f"The episode lasted {counted(len(update.rewards), 'step')} ({update.ending.lower()}). Actions "
        f"with a positive advantage become more likely, and the map shows the result. {action_key(task)}. "
        "The run's own algorithm takes the whole episode as one batch"
        + (" with the rest of its group" if config.active_baseline in GROUP_BASELINES else "")
        + (", and the advantages are shown as it standardised them" if config.standardise else "")
        + ". The optimiser starts afresh here, so the step is larger than most in training."
    )
    with st.expander("Every step as numbers"):
        st.dataframe(charts.steps_frame(update), hide_index=True)


text.heading(
    "Why does a baseline help?",
    "Freeze the policy, and estimate its gradient again and again. A good estimator scatters little, and "
    "points the right way.",
)
experiment, scores = subject.trained()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    shown = subject.choose(experiment, scores, gradients.half_trained)
assert shown.run and shown.checkpoint
run, checkpoint, config = shown.run, shown.checkpoint, experiment.config
if checkpoint.steps > (last := run.checkpoints[baseline.last_learning(run)]).steps:
    st.caption(
        f"Checkpoints up to {counted(last.steps, 'step')} teach the most. After that "
        "this seed has little left to learn, and so little gradient to find."
    )
if experiment.mistake or experiment.advantage:
    how = (
        f"the mistake {experiment.mistake}" if experiment.mistake else f"the function {experiment.advantage}"
    )
    st.caption(
        text.plain(
            f"This policy was trained with {how}. The estimates and the update below are made without it."
        )
    )

views.tabs({"Many estimates": estimators, "One update, step by step": step_by_step})
exports.pictures(shown.about)
