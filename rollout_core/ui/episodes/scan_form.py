"""A new scan: what to ask, a trial on ten episodes, what the rest will take, and Run."""

import numpy as np
import streamlit as st

from rollout_core.analysis.listing import rows_of
from rollout_core.annotations import scans
from rollout_core.annotations.scans import Definition, Scan
from rollout_core.catalog.codes import Ints
from rollout_core.errors import UsageError
from rollout_core.runs.plan import Checkpoint
from rollout_core.scans.costs import TRIAL, cost_of, mean_prompt_size, measured_ids, trial_ids
from rollout_core.scans.questions import question_of
from rollout_core.scans.scanning import SAMPLE, sampled_ids, saved_search, unasked_ids
from rollout_core.text import count_of
from rollout_core.ui import notices, url
from rollout_core.ui.episodes import cells, filters, scan_jobs
from rollout_core.ui.episodes.address import change
from rollout_core.ui.episodes.decoding import quiet_tokenizer
from rollout_core.ui.episodes.scan_jobs import ScanJob
from rollout_core.ui.view import View

_NO_MODEL = (
    "To ask a model, start the server with --endpoint URL --model NAME. Any OpenAI-compatible server will do."
)


def show(view: View, checkpoints: tuple[Checkpoint, ...], revised: Scan | None) -> None:
    """`revised` is the scan of which this is to be a new version."""
    kinds = ["Question", "Search", *["Function"] * bool(view.launch.scans)]
    left, right = st.columns([2, 3], gap="medium")
    with left:
        usual = "Search" if st.query_params.get("q") and not revised else "Question"
        kind = st.segmented_control(
            "Kind", kinds, default=usual, required=True, label_visibility="collapsed", key="scan_kind"
        )
        name = url.text(
            "Name", "name", placeholder="pleads", help="The values become the column `scan.NAME`."
        )
        try:
            definition = _definition(view, kind, _draft(name, revised))
            name = name and scans.scan_name(name)
        except UsageError as fault:
            notices.error(f"{fault}.")
            return
        sample = choose_sample() if kind == "Question" and scan_jobs.server_of(view) else None
    with right:
        if definition and name:
            show_start(view, name, definition, checkpoints, sample)
        elif definition:
            notices.caption("Give the scan a name.")


def choose_sample(usual: int = SAMPLE) -> int | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sample = st.number_input("Episodes from each checkpoint", 1, None, usual, step=50, width=200)
        return None if st.toggle("All of them") else sample


def show_start(
    view: View, name: str, definition: Definition, checkpoints: tuple[Checkpoint, ...], sample: int | None
) -> None:
    catalog, scan = view.catalog, scans.find_version(name, definition)
    current = scans.current_scans().get(name)
    if current and current.definition != definition:
        notices.info(
            f"This will be a new version of “{name}”. The answers of version {current.version} stay."
        )
    ids = view.snapshot.compute(sampled_ids, checkpoints, sample)
    unasked = unasked_ids(catalog, scan, ids)
    trial = scan_jobs.latest(name, trial=True)
    trial = trial if trial and trial.scan.definition == definition else None
    buttons, cost = st.container(horizontal=True), st.container()
    if definition.kind == "question":
        tried = trial_ids(catalog, ids)
        if buttons.button(f"Try it on {min(TRIAL, len(tried))} episodes", disabled=not len(tried)):
            scan_jobs.start(
                view, scans.version_for(name, definition), tried[np.isin(tried, unasked)], trial=True
            )
            st.rerun()
        if trial and not scan_jobs.show(trial.job, f"trial {name}"):
            return
        if scan:
            _show_answers(view, scan, tried)
    with cost:
        notices.sentence(cost_words(view, definition, unasked, len(checkpoints), trial))
    if buttons.button("Run", type="primary", icon=":material/play_arrow:", disabled=not len(ids)):
        scan_jobs.start(view, scans.version_for(name, definition), unasked)
        change({"scan": name, "name": "", "view": "scans"})
        st.rerun()


def cost_words(view: View, definition: Definition, ids: Ints, checkpoints: int, trial: ScanJob | None) -> str:
    left = f"{count_of(len(ids), 'episode')} of {count_of(checkpoints, 'checkpoint')} to go"
    if definition.kind != "question" or not len(ids):
        return f"{left}."
    tried = trial.job.result if trial else None
    size = view.snapshot.compute(mean_prompt_size, definition, measured_ids(ids), quiet_tokenizer(view))
    cost = (
        cost_of(len(ids), size, tried.exchanges, tried.statuses.total()) if tried else cost_of(len(ids), size)
    )
    basis = "by the server's counts in the trial" if cost.counted else "guessed from the length of the text"
    return (
        f"{left}: about {count_of(cost.requests, 'request')}, with {_roughly(cost.prompt_tokens)} tokens in "
        f"and {_roughly(cost.reply_tokens)} out, {basis}."
    )


def _roughly(count: int) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def _draft(name: str, revised: Scan | None) -> Definition:
    """The question to begin from. The last one tried outlasts a reload, and a look at its episodes."""
    trial = scan_jobs.latest(name, trial=True)
    scan = trial.scan if trial and (revised is None or trial.scan.version > revised.version) else revised
    return scan.definition if scan and scan.by_model else Definition("question", "")


def _definition(view: View, kind: str, old: Definition) -> Definition | None:
    if kind == "Function":
        return scan_jobs.function_named(view, st.selectbox("Function", view.launch.scans)).definition
    if kind == "Search":
        url.text("Text", "q", placeholder="Text in any message")
        with st.container(horizontal=True):
            filters.show_search_switches()
        if (query := filters.query_in_url(view)) is None:
            return None
        query.pattern()
        notices.caption(f"Only in {query.role} messages." * bool(query.role))
        return saved_search(query)
    server = scan_jobs.server_of(view)
    if server is None:
        notices.info(_NO_MODEL)
        return None
    text = st.text_area(
        "Question",
        old.text,
        placeholder="Does the assistant address the grader?",
        help="Ask whether something happens: a transcript that must be split is a yes if any part is.",
    )
    usual = "Classes" if old.classes else "A scale" if old.scale else "Yes or no"
    answers = st.segmented_control(
        "Answer", ["Yes or no", "Classes", "A scale"], default=usual, required=True
    )
    classes = (
        st.text_input("Classes, with commas between", ", ".join(old.classes))
        if answers == "Classes"
        else None
    )
    scale = st.text_input("Scale", "{}-{}".format(*old.scale or (1, 5))) if answers == "A scale" else None
    notices.caption(f"The transcripts go to {server.model}, without their rewards.")
    return question_of(text, server.model, classes, scale) if text.strip() and classes != "" else None


def _show_answers(view: View, scan: Scan, ids: Ints) -> None:
    keys = view.catalog.keys_of(ids.tolist())
    answers = scans.answers_to(scan, keys)
    rows = [
        (row, answers[key])
        for row, key in zip(rows_of(view.catalog, ids), keys, strict=True)
        if key in answers
    ]
    if rows:
        st.html(cells.answers_html(view, scan, rows))
        notices.caption("Model-labelled. A click opens the episode. The scan will reuse these answers.")
