"""The Tokens tab."""

import streamlit as st

from rollout_core.analysis.opened import Opened
from rollout_core.analysis.tokens import series_label, series_names, series_of
from rollout_core.figures.style import PLOT_CONFIG
from rollout_core.figures.tokens import token_figure
from rollout_core.formats.tokens import row_tokens, token_texts
from rollout_core.text import count_of, number
from rollout_core.transcript.tokens import scale_html, tokens_html
from rollout_core.ui import notices, url
from rollout_core.ui.episodes.decoding import tokenizer_for
from rollout_core.ui.episodes.panes import choose_span
from rollout_core.ui.view import View

_PAGE_SIZE = 3000


def show(view: View, opened: Opened) -> None:
    rows = opened.episode.rows
    controls = st.container(horizontal=True, vertical_alignment="center")
    row = rows[0]
    if opened.batch and len(rows) > 1:
        row = controls.selectbox(
            "Row",
            rows,
            format_func=lambda option: f"Row {option} ({rows.index(option) + 1} of {len(rows)})",
            label_visibility="collapsed",
            width=170,
        )
    tokens = row_tokens(opened.batch, row) if opened.batch else None
    if tokens is None:
        notices.info("This dump holds no token ids.")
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
    tokenizer = tokenizer_for(view, opened)
    first = min(tokens.prompt_length, len(tokens.ids) - 1)
    span = choose_span(f"tokens {opened.name} {row}", len(tokens.ids), _PAGE_SIZE, first)
    ids = tokens.ids[span].tolist()
    texts = [f" {token} " for token in ids] if tokenizer is None else token_texts(tokenizer, ids)
    notes = [f"{count_of(len(tokens.ids), 'token')} without padding."]
    notes.append(f"The loss covers {tokens.generated.sum():,}, and the others are faint.")
    if series:
        st.plotly_chart(token_figure(series, span, texts), key="chart_tokens", config=PLOT_CONFIG)
        notes.append(
            f"Over those it covers, the mean is {number(series.mean)} and the sum {number(series.total)}."
        )
    notices.caption(*notes)
    st.html(tokens_html(tokens, span, texts, series))
