"""The dashboard: `streamlit run app.py` for the demo, `streamlit run app.py -- PATH...` for results."""

from pathlib import Path

import streamlit as st

from rollout_core.ui.guards import MIDDLEWARE
from rollout_core.ui.server import lifespan
from rollout_core.ui.shell import show_app


def main() -> None:
    show_app(Path(__file__).parent / "pages")


# A plain script beside pages/ would be bypassed by a deep link on a cold server.
app = st.App(main, middleware=MIDDLEWARE, lifespan=lifespan)
