"""Your agent's tab for a visitor's ONNX policy."""

import streamlit as st

import core
from core.analysis.maps import Plane
from core.charts.maps import action_map, action_style, heatmap
from core.settings.notation import with_changes

from . import display, exports, snippets, state, text, uploads


def _take(files: uploads.Files) -> None:
    [(name, data)] = files
    uploads.keep("policy", name, core.load_policy(data), hidden_bytes=5 * len(data))
    state.lab().use_own_policy = True


def _take_example() -> None:
    from core.files.onnx.export import policy_to_onnx

    [run] = core.train(with_changes(None, {"task": state.lab().config.task}), [0]).runs
    _take([("example.onnx", policy_to_onnx(run.policy))])


def _read_as(reading: str) -> None:
    upload = state.lab().uploads["policy"]
    state.lab().uploads["policy"] = upload._replace(content=upload.content.read_as(reading))


def _describe(upload: state.Upload) -> None:
    from core.files.onnx.policy import READINGS

    name, policy = upload.name, upload.content
    left, right = st.columns(2, gap="large")
    if policy.reading:
        with left:
            plane = Plane.of(policy.task)
            choices, boundary = action_map(policy, plane)
            display.show(heatmap(plane, choices, action_style(core.TASKS[policy.task]), [boundary]))
    with right:
        state.bound(
            st.selectbox,
            f"The output of {text.plain(name)} is read as",
            f"reading-{state.lab().renewals['policy']}",
            policy.reading,
            _read_as,
            options=policy.possible_readings,
            format_func=READINGS.get,
        )
        for warning in policy.warnings:
            st.warning(warning, icon=":material/warning:")
        if policy.reading is None:
            st.info("The file cannot settle what these numbers are. Choose above.", icon=":material/help:")
        else:
            st.caption(
                f"It is a {core.TASKS[policy.task].title} policy. It now works on these pages, for you alone."
            )
            st.page_link("pages/policy.py", label="Maps and survival", icon=":material/grid_on:")
            st.page_link(
                "pages/evaluate.py", label="Scores, replays and robustness", icon=":material/bar_chart:"
            )
        with st.container(horizontal=True):
            uploads.close_button("policy")
            exports.pictures(name)


def show() -> None:
    from core.files.onnx.checks import MAX_MODEL_BYTES

    label = "An ONNX model that takes the observations of CartPole, Acrobot or Pendulum"
    uploads.receive(label, "policy", _take, max_upload_size=MAX_MODEL_BYTES // 10**6)
    if upload := state.lab().uploads.get("policy"):
        _describe(upload)
    else:
        state.button("Try an example", "example-policy", _take_example, icon=":material/science:")
        state.show_problem("example-policy")
    snippets.show("How to export a policy", snippets.POLICIES)
