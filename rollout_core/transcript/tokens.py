"""Tokens as text, each coloured by a value."""

from collections.abc import Sequence

from rollout_core.analysis.listing import known
from rollout_core.analysis.tokens import NO_ID, Series
from rollout_core.formats.tokens import Tokens
from rollout_core.transcript.header import short_number
from rollout_core.transcript.markup import element, verbatim

_BELOW, _ABOVE = "238 102 52", "59 130 246"
_STRONGEST = 0.6  # opacity; text stays readable on it in both themes


def tokens_html(tokens: Tokens, positions: range, texts: Sequence[str], series: Series | None) -> str:
    """`texts` has one for each of `positions`."""
    spans = []
    for position, text in zip(positions, texts, strict=True):
        value = known(series.values[position]) if series else None
        about = f"position {position}" + f", id {tokens.ids[position]}" * bool(tokens.ids[position] != NO_ID)
        about += "" if value is None else f": {short_number(value)}"
        style = f' style="background:{_colour(value, series)}"' if series and value else ""
        body = verbatim(text).replace("&#10;", '<span class="ep-break"></span>&#10;')
        given = "" if tokens.generated[position] else " ep-given"
        spans.append(f'<span class="ep-token{given}" title="{about}"{style}>{body}</span>')
    return element("ep-text ep-tokens", *spans)


def scale_html(series: Series) -> str:
    if series.low == series.high:
        return ""
    stops = ",".join(_colour(value, series) for value in sorted({series.low, 0.0, series.high}))
    bar = f'<i style="background:linear-gradient(to right,{stops})"></i>'
    return element("ep-scale", short_number(series.low), bar, short_number(series.high))


def _colour(value: float, series: Series) -> str:
    strength = min(abs(value) / max(-series.low, series.high), 1)
    return f"rgb({_BELOW if value < 0 else _ABOVE}/{_STRONGEST * strength:.2f})"
