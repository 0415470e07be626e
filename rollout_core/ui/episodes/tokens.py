"""The Tokens tab."""

import streamlit as st

from rollout_core.analysis.opened import Opened
from rollout_core.analysis.tokens import NO_ID, recorded_tokens, series_label, series_names, series_of
from rollout_core.figures.style import PLOT_CONFIG
from rollout_core.figures.tokens import token_figure
from rollout_core.formats.tokens import Tokens, row_tokens, token_texts
from rollout_core.text import count_of, number
from rollout_core.transcript.tokens import scale_html, tokens_html
from rollout_core.ui import notices, url
from rollout_core.ui.episodes.decoding import tokenizer_for
from rollout_core.ui.episodes.panes import choose_span
from rollout_core.ui.view import View

_PAGE_SIZE = 3000


def show(view: View, opened: Opened) -> None:
    controls, recorded = st.container(horizontal=True, vertical_alignment="center"), opened.episode.tokens
    rows, row = opened.episode.rows, None
    tokens = recorded_tokens(recorded) if recorded else None
    if tokens is None and opened.batch:
        row = rows[0]
        if len(rows) > 1:
            row = controls.selectbox(
                "Row",
                rows,
                format_func=lambda option: f"Row {option} ({rows.index(option) + 1} of {len(rows)})",
                label_visibility="collapsed",
                width=170,
            )
        tokens = row_tokens(opened.batch, row)
    if tokens is None:
        notices.info("This dump holds nothing for each token.")
        return
    series = None
    if names := series_names(tokens):
        with controls:
            name = url.select(
                "Colour by",
                "colour",
                names,
                format_func=series_label,
                label_visibility="collapsed",
                width=290,
            )
            series = series_of(tokens, name)
            if scale := scale_html(series):
                st.html(scale, width="content")
    first = min(tokens.prompt_length, len(tokens.ids) - 1)
    span = choose_span(f"tokens {opened.name} {row}", len(tokens.ids), _PAGE_SIZE, first)
    texts = _texts(view, opened, tokens, span)
    notes = [f"{count_of(len(tokens.ids), 'token')} without padding."]
    if not tokens.generated.all():
        notes.append(f"The loss covers {tokens.generated.sum():,}, and the others are faint.")
    if series:
        st.plotly_chart(token_figure(series, span, texts), key="chart_tokens", config=PLOT_CONFIG)
        over = "all" if tokens.generated.all() else "those it covers"
        notes.append(f"Over {over}, the mean is {number(series.mean)} and the sum {number(series.total)}.")
    notices.caption(*notes)
    st.html(tokens_html(tokens, span, texts, series))


def _texts(view: View, opened: Opened, tokens: Tokens, span: range) -> list[str]:
    recorded, ids = opened.episode.tokens, tokens.ids[span].tolist()
    if recorded and recorded.texts:
        return list(recorded.texts[span.start : span.stop])
    if set(ids) == {NO_ID}:
        notices.caption("The dump holds neither ids nor texts for its tokens, so each shows as its position.")
        return [f" {position} " for position in span]
    tokenizer = tokenizer_for(view, opened)
    return [f" {token} " for token in ids] if tokenizer is None else token_texts(tokenizer, ids)
