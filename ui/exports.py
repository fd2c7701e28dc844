"""Download buttons. A file is made only when its button is clicked."""

import gzip
import io
import json
import re
import textwrap
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from uuid import uuid4

import pandas as pd
import streamlit as st

import core
from core.charts.base import Chart
from core.experiments.experiment import Experiment
from core.experiments.policy import NetPolicy
from core.files.tables import curves_frames
from core.settings.notation import nearest_preset
from core.settings.presets import PRESETS

from . import display, text

SPREADSHEET_ROWS = 1_048_575  # a longer table opens in no spreadsheet, so it is compressed
LARGE_BYTES = 30 * 10**6
FETCH_SECONDS = 20  # in which the browser starts to fetch a file that has been made
_MIME = "application/octet-stream"
_LARGE = threading.Semaphore(1)


def button(label: str, name: str, make: Callable[[], bytes | str], is_large: bool = False) -> None:
    data = partial(_held_until_fetched, name, make, is_large)
    st.download_button(
        label, data, name, _MIME, on_click="ignore", icon=":material/download:", key=f"download-{name}"
    )


def _held_until_fetched(name: str, make: Callable[[], bytes | str], is_large: bool) -> bytes:
    """Streamlit drops a file that has been made at its second sweep. Every run of anyone's page sweeps, so
    a busy server would lose the file before it is fetched, and an idle one would keep it for ever."""
    files, place = st.runtime.get_instance().media_file_mgr, uuid4().hex

    def let_go() -> None:
        files.add(b"", _MIME, place)
        for _ in range(2):
            files.remove_orphaned_files()
        if is_large:
            _LARGE.release()

    timer = threading.Timer(FETCH_SECONDS, let_go)
    timer.daemon = True
    if is_large:
        _LARGE.acquire()
    try:
        made = make()
        data = made.encode() if isinstance(made, str) else made
        files.add(data, _MIME, place, name, is_for_static_download=True)
        return data
    finally:
        timer.start()


def table(name: str, make: Callable[[], pd.DataFrame]) -> None:
    button(f"{name.capitalize()} (CSV)", f"{name.replace(' ', '-')}.csv", lambda: core.to_csv(make()))


def _episodes(result: Experiment) -> int:
    return sum(len(run.episode_lengths) for run in result.runs)


def curves(result: Experiment) -> None:
    if _episodes(result) <= SPREADSHEET_ROWS:
        table("curves", lambda: core.curves_frame(result))
    else:
        button("Curves (CSV, gzip)", "curves.csv.gz", partial(packed_curves, result), is_large=True)


def packed_curves(result: Experiment) -> bytes:
    with gzip.open(packed := io.BytesIO(), "wt", compresslevel=1, newline="") as file:
        for index, frame in enumerate(curves_frames(result)):
            file.write(core.to_csv(frame, header=not index))
    return packed.getvalue()


def pictures(about: str) -> None:
    """A download of each chart above. `about` says what they are of, under each one's title."""
    charts = {chart.description: chart for chart in display.on_screen()}
    if not charts:
        return
    with st.popover("Charts (SVG)", icon=":material/download:") if len(charts) > 1 else nullcontext():
        for index, (title, chart) in enumerate(charts.items(), 1):
            name = "-".join([*re.findall("[a-z]+", title.lower())[:6], str(index)])
            button(
                text.plain(title) if len(charts) > 1 else "Chart (SVG)",
                f"{name}.svg",
                partial(to_svg, chart, about),
            )


def to_svg(chart: Chart, about: str) -> str:
    import vl_convert

    data = {name: json.loads(frame.to_json(orient="records")) for name, frame in chart.data.items()}
    title = {
        "text": textwrap.wrap(chart.description, 100),
        "subtitle": textwrap.wrap(about, 115),
        "anchor": "start",
    }
    spec = chart.spec(datasets=data, width=700, title=title, padding=12)
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def experiment(result: Experiment) -> None:
    from core.files.experiments import to_bytes

    weights = sum(each.policy.weights.nbytes for run in result.runs for each in run.checkpoints)
    size = 16 * _episodes(result) + 2 * weights
    button("Experiment", "experiment.safetensors", lambda: to_bytes(result), size > LARGE_BYTES)


def policy(subject: NetPolicy) -> None:
    def make() -> bytes:
        from core.files.onnx.export import policy_to_onnx

        return policy_to_onnx(subject)

    button("Policy (ONNX)", "policy.onnx", make)


def python(result: Experiment, seeds: range | list[int]) -> str:
    """The lines that train this experiment again."""
    name, span = nearest_preset(result.config), range(seeds[0], seeds[0] + len(seeds))
    changes = ", ".join(f"{key}={value!r}" for key, value in result.config.changes(PRESETS[name]).items())
    return (
        "from polelab import core\n\n"
        + "# The run shown was stopped early. These lines train every seed to the end.\n" * result.partial
        + f"config = core.PRESETS[{name!r}]{f'.replace({changes})' if changes else ''}\n"
        f"experiment = core.train(config, seeds={span if list(seeds) == list(span) else seeds})\n"
        "print(experiment.steps_to_solve)"
    )
