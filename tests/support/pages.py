"""Running the app without a browser."""

import html
import re
import sys
from unittest import mock

from streamlit import config
from streamlit.testing.v1 import AppTest

# Streamlit reads its settings once, from the working folder, which the first test to ask may have left.
config.set_option("server.address", "127.0.0.1")


def run_page(page, *words, **parameters):
    """Open a page of `streamlit run app.py -- *words` once its folders are fully indexed."""
    app = AppTest.from_string("from app import main; main()", default_timeout=120)
    plain_run = app._run

    def run(*args, **kwargs):
        with (
            mock.patch.object(sys, "argv", ["app.py", *map(str, words)]),
            mock.patch("rollout_core.ui.shell._PATIENCE", 120),
        ):
            return plain_run(*args, **kwargs)

    app._run = run
    app.query_params.update(parameters)
    if page != "compare":
        app.run()
        app.switch_page(str(app.session_state["view"].pages / f"{page}.py"))
        app.query_params.update(parameters)
    app.run()
    assert not app.exception, app.exception[0].value + "\n".join(app.exception[0].stack_trace)
    return app


def text_of(app):
    """What the page says in HTML, without its tags."""
    bodies = [
        element.proto.body
        for element in app.get("html")
        if not element.proto.body.startswith(("<style", "<script"))
    ]
    return html.unescape(re.sub(r"<[^>]+>", " ", "\n".join(bodies)))
