"""Loading the slow libraries while the first browser is still fetching Streamlit's own scripts."""

import functools
import gc
import importlib
import threading

_SLOW = (
    "pandas",
    "pyarrow.compute",
    "plotly.graph_objects",
    "plotly.subplots",
    "scipy.special",
)
_LOADING = threading.Lock()  # threads that import one library together may see half of it


def begin_warming_up() -> None:
    threading.Thread(target=warm_up, daemon=True).start()


def warm_up() -> None:
    """Returns once the libraries are loaded, whichever thread loads them."""
    with _LOADING:
        _load_and_set_aside()


@functools.cache
def _load_and_set_aside() -> None:
    """Streamlit collects garbage after every click, and walking these would take a fifth of its time.

    It must happen before any dump is read, since what is set aside is never collected.
    """
    for library in _SLOW:
        importlib.import_module(library)
    gc.freeze()
