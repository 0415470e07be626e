"""An episode in a Jupyter notebook."""

from rollout_core.episode import Episode
from rollout_core.transcript.html import episode_html, stylesheet

_FRAME = "max-height:40rem;overflow:auto;text-align:left"


def notebook_html(episode: Episode) -> str:
    """The classes keep MathJax from reading the dollar signs of a transcript as formulas."""
    return (
        f"<style>{stylesheet()}</style>"
        f'<div class="tex2jax_ignore mathjax_ignore" style="{_FRAME}">{episode_html(episode)}</div>'
    )
