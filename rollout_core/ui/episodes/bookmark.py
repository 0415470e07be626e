"""Which episodes are open, and where the reader is in the list."""

from typing import NamedTuple

import streamlit as st

from rollout_core.analysis.listing import EpisodeList
from rollout_core.analysis.opened import Opened, StaleLinkError, id_named, lasting_name, open_named, read_name
from rollout_core.errors import ReadError
from rollout_core.runs.plan import Checkpoint
from rollout_core.transcript.header import header_html
from rollout_core.transcript.markup import element
from rollout_core.ui import notices
from rollout_core.ui.episodes.address import link, opening
from rollout_core.ui.view import View

_LAST_LISTED = "last_listed_episode"
_INDEXING = "The link's dump is still being indexed. Its episode opens as soon as it is read."


class ReadingPlace(NamedTuple):
    name: str  # empty where there is nothing to open
    position: int  # in the list: the open episode's, else that of the last one that was in it
    listed: bool


def locate(view: View, listing: EpisodeList) -> ReadingPlace:
    """Ids change as dumps arrive, so the place is kept by name."""
    name = st.query_params.get("episode") or st.query_params.get("key", "")
    if not name and len(listing.ids):
        name = lasting_name(view.catalog, int(listing.ids[0]))
    position = listing.position_of(id_named(view.catalog, name))
    if position is not None:
        st.session_state[_LAST_LISTED] = name
        return ReadingPlace(name, position, True)
    last = id_named(view.catalog, st.session_state.get(_LAST_LISTED, ""))
    return ReadingPlace(name, listing.position_of(last) or 0, False)


def open_or_explain(view: View, parameter: str, name: str) -> Opened | None:
    """Open an episode and name it in the URL, or say why it cannot be shown."""
    try:
        opened = open_named(view.catalog, name)
    except StaleLinkError as fault:
        if fault.may_come and view.partial:
            notices.info(_INDEXING)
            return None
        notices.warning("This link is stale.", str(fault))
        if fault.successor:
            changes = opening(fault.successor) if parameter == "episode" else {parameter: fault.successor}
            st.html(element("", link("Open the episode that is there now", changes)))
        return None
    except ReadError as fault:
        notices.error(
            f"The episode cannot be read. {fault}.", "Reload, in the sidebar, reads the folder again."
        )
        return None
    asked = read_name(name)
    if asked and asked.dump not in ("", opened.episode.dump):
        if view.partial:  # another dump may hold the very same row
            notices.info(_INDEXING)
            return None
        notices.caption(f"The link names {asked.dump}. The same episode was found here by its key.")
    if st.query_params.get(parameter) != opened.name:
        st.query_params.update({parameter: opened.name, "key": []})
    return opened


def show_header(view: View, opened: Opened) -> None:
    episode = opened.episode
    partial = Checkpoint(episode.run, episode.step) in view.catalog.partial
    st.html(header_html(episode, opened.dump.rule.words, partial=partial))
