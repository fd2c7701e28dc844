"""What does this bug look like, and does it matter?"""

import re
from difflib import SequenceMatcher
from html import escape

import streamlit as st

from core.analysis import mistakes
from core.charts import mistakes as charts
from core.charts.learning import DIAGNOSTICS
from core.settings.config import ALGORITHM_NAMES, COMPARE_SEEDS, TASK_NAMES, Config
from core.settings.mistakes import MISTAKES
from core.settings.notation import counted, listed, write_config
from ui import display, exports, links, shell, state, text, views, waiting
from ui.jobs import RUNS, TRIALS

shell.enter()
lab = state.lab()

ALL = "all"
UNASKED_SECONDS = 20  # it fills in as it goes, so it need not wait for a click


def budget(config: Config, seeds: int) -> str:
    return f"{counted(seeds, 'seed')} of {counted(config.steps or 0, 'step')}"


def open_row(cell: int) -> None:
    if cell >= 0:
        views.put("mistake", list(MISTAKES)[cell])


def preview(so_far: mistakes.Overview | None) -> None:
    if so_far:
        display.preview(charts.overview(so_far, is_clickable=False))


def show_overview() -> None:
    jobs = mistakes.jobs_of(mistakes.plan_overview(lab.config, lab.seeds.first_seed))
    result = waiting.require(
        mistakes.overview,
        mistakes.correct_config(lab.config),
        lab.seeds.first_seed,
        memo=TRIALS,
        doing="Making each mistake",
        size=waiting.trials_size(jobs),
        unasked_seconds=UNASKED_SECONDS,
        button="Make each mistake",
        preview=preview,
    )
    assert result
    text.verdict(result.verdict, "bug_report")
    display.show_clickable(charts.overview(result), "mistake-rows", open_row)
    runs = budget(result.config, len(jobs[0][1]))
    st.caption(
        f"Each row has {runs}. Dots are seeds; the bar is their median, with its 95% interval. The grey "
        "band is the correct code's. Click a row to see its mistake."
    )
    reasons: dict[str, list[str]] = {}
    for name, mistake in MISTAKES.items():
        if why := mistakes.why_not(lab.config, name):
            reasons.setdefault(why, []).append(f"“{mistake.title}”")
    if reasons:
        st.caption(" ".join(f"{listed(titles)} cannot be made {why}." for why, titles in reasons.items()))
    exports.pictures(f"{write_config(result.config)}; {runs} each")


def highlighted(line: str, other: str) -> str:
    """HTML for a line of code, with what the other line lacks marked."""
    ours, theirs = (re.findall(r"\w+|.", each) for each in (line, other))
    changes = SequenceMatcher(None, ours, theirs).get_opcodes()
    parts = ((kind, escape("".join(ours[start:end]))) for kind, start, end, *_ in changes)
    return "".join(part if kind == "equal" else f"<mark>{part}</mark>" for kind, part in parts if part)


def show_code(name: str) -> None:
    mistake = MISTAKES[name]
    pairs = (mistake.right, mistake.wrong), (mistake.wrong, mistake.right)
    rows = (
        f"<dt>{side}</dt><dd>{highlighted(*pair)}</dd>"
        for side, pair in zip(charts.SIDES, pairs, strict=True)
    )
    st.html(f'<dl class="two-lines">{"".join(rows)}</dl>')
    st.markdown(text.plain(f"{mistake.what} {mistake.why}") + f" **Fix.** {text.plain(mistake.fix)}")


def offer_home(name: str, why: str) -> None:
    home = mistakes.home_of(name, lab.config)
    st.info(f"This mistake cannot be made {why}.", icon=":material/info:")
    label = f"Make it with {ALGORITHM_NAMES[home.algorithm]} on {TASK_NAMES[home.task]}"
    state.button(label, "mistake-home", lambda: state.setter("config")(home), type="primary")


def show_entry(name: str) -> None:
    right = mistakes.correct_config(lab.config, name)
    wrong, seeds = (
        right.replace(mistake=name),
        range(lab.seeds.first_seed, lab.seeds.first_seed + COMPARE_SEEDS),
    )
    sizes = (waiting.training_size(config, seeds) for config in (right, wrong))
    entry = waiting.require(
        mistakes.entry,
        right,
        name,
        seeds,
        memo=RUNS,
        doing="Training with and without it",
        size=waiting.Size(*map(sum, zip(*sizes, strict=True))),
        unasked_seconds=UNASKED_SECONDS,
        button="Train with and without it",
    )
    text.verdict(entry.effect.verdict, "bug_report")
    left, other = st.columns([3, 2], gap="medium")
    with left:
        display.show(charts.curves(entry))
    with other:
        title, _, meaning = DIAGNOSTICS[entry.tell.diagnostic]
        display.show(charts.diagnostic(entry))
        text.verdict(entry.tell.sentence(title), "troubleshoot")
    notes = [f"Each side has the same {budget(right, len(seeds))}."]
    notes += [f"Both have an entropy bonus of {right.entropy_bonus:g}."] * (name == "entropy-sign")
    if diverged := sum(run.diverged for run in entry.wrong.runs):
        notes.append(f"With the mistake, {counted(diverged, 'seed')} diverged.")
    notes.append("Thick lines are medians, bands hold the middle half, and brackets 95% intervals.")
    st.caption(f"{' '.join(notes)} {title}: {meaning[0].lower()}{meaning[1:]}")
    with st.container(horizontal=True, vertical_alignment="center"):
        train = links.write(state.Lab(page="train", config=wrong))
        st.page_link(
            "pages/train.py", label="Watch it train", icon=":material/play_arrow:", query_params=train
        )
        pinned = tuple(each.replace(episodes=Config().episodes) for each in (right, wrong))
        both = state.Lab(page="compare", config=right, pinned=pinned, compare_steps=right.steps or 1)
        st.page_link(
            "pages/compare.py",
            label="Compare on more seeds",
            icon=":material/balance:",
            query_params=links.write(both),
        )
        exports.pictures(f"{write_config(wrong)}; {budget(right, len(seeds))} each")


text.heading(
    "What does this bug look like?",
    "Each is a mistake that people make in their own code, made here on purpose with the sidebar's settings.",
)
chosen = views.choose(
    st.selectbox,
    "Mistake",
    "mistake",
    [ALL, *MISTAKES],
    ALL,
    format_func=lambda name: "All mistakes" if name == ALL else MISTAKES[name].title,
    label_visibility="collapsed",
    width=320,
)
if chosen == ALL:
    show_overview()
else:
    show_code(chosen)
    if reason := mistakes.why_not(lab.config, chosen):
        offer_home(chosen, reason)
    else:
        show_entry(chosen)
