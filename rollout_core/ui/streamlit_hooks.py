"""All that we use of Streamlit's beyond its documented interface. Without any of it, the pages still work.

Style sheets and scripts name a part of Streamlit's page as `:--name`. Classes that begin with `st-key-` are
documented, and need no entry here.
"""

import re
from pathlib import Path

import streamlit as st
from streamlit import delta_generator

_TEST_IDS = {
    "app": "stApp",
    "main": "stMain",
    "main-block": "stMainBlockContainer",
    "sidebar-content": "stSidebarUserContent",
    "vertical-block": "stVerticalBlock",
    "element": "stElementContainer",
    "html": "stHtml",
    "toolbar-button": "stElementToolbarButton",
    "widget-label": "stWidgetLabel",
    "slider": "stSlider",
    "expander-details": "stExpanderDetails",
    "drop-zone": "stFileUploaderDropzone",
    "drop-zone-instructions": "stFileUploaderDropzoneInstructions",
}
_NAME = re.compile(r":--([a-z][a-z-]*)")


def with_hooks(file: Path) -> str:
    """A style sheet or script. In a script, a name must stand within double quotes or backticks."""
    return _NAME.sub(lambda name: f"[data-testid='{_TEST_IDS[name[1]]}']", file.read_text(encoding="utf-8"))


def use_style_sheet(file: Path) -> None:
    st.html(f"<style>{with_hooks(file)}</style>")


def skip_check_for_prompt() -> None:
    """Before its first element, Streamlit looks through every loaded module to see if it runs at a prompt."""
    vars(delta_generator)["_use_warning_has_been_displayed"] = True
