"""Playing an episode yourself. A link names a game that this server holds, and never carries actions."""

import uuid
from collections.abc import Callable

import streamlit as st

from rollout_core.errors import LensError
from rollout_core.probe.game import HUMAN, HumanGame
from rollout_core.probe.plan import Probe
from rollout_core.ui import notices, url
from rollout_core.ui.environments import controls, record_view
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.environments.markup import text_html

_MOST_GAMES = 8  # each holds an instance, which may be a sandbox
_DRAFT, _FAULT, _FORM = "play_draft", "play_fault", "play_form"


def show(bench: Bench) -> None:
    with st.container(horizontal=True, gap="medium"):
        spec = controls.one_env(bench, width=230)
        level = controls.level(spec)
        seed = controls.seed()
    probe = Probe(spec, level, HUMAN, 1, seed, controls.overrides(spec))
    controls.show_overrides(probe.overrides or {})
    game = _game_of(probe)
    record = game.record
    conversation, facts = st.columns([2, 1], gap="medium")
    with conversation:
        record_view.show_conversation(record, with_system=False)
        _show_input(bench, game)
    with facts:
        if record.turns or record.error:
            record_view.show_outcome(record, over=game.over)
        if record.turns and not record.error:
            record_view.show_parts({"Last turn": record.turns[-1].result.parts, "Episode": record.parts})
        if game.over:
            record_view.show_goal(record)
        if rules := "\n\n".join(message.content for message in record.opening if message.role == "system"):
            notices.heading("System prompt")
            st.html(text_html(rules))


def _show_input(bench: Bench, game: HumanGame) -> None:
    # Each move gets a new form, so that a second click on Send cannot play the action again.
    form = st.session_state.get(_FORM, 0)
    typed = f"play_action_{form}"

    def move(act: Callable[[], str | None]) -> None:
        """`act` gives the text for the box."""
        if st.session_state.get(_FORM, 0) != form:
            return
        try:
            _set_draft(act())
        except LensError as error:
            st.session_state[_FAULT] = str(error)

    def save() -> str | None:
        game.save()
        bench.view.workspace.refresh()
        return None if game.over else st.session_state.get(typed)

    with st.form(f"play_{form}", border=False):
        if not game.over:
            hint = "Type what the model would say. Ctrl+Enter sends it."
            st.text_area("Your action", st.session_state.get(_DRAFT, ""), key=typed, placeholder=hint)
        started = bool(game.record.actions)
        buttons: dict[str, tuple[Callable[[], str | None], str, bool]] = {
            "Send": (lambda: game.play(st.session_state[typed]), "send", not game.over),
            "Hint": (game.hint, "lightbulb", game.has_oracle and not game.over),
            "Take back": (game.take_back, "undo", started),
            "Start again": (game.restart, "restart_alt", started or game.over),
            "Save": (save, "save", started and game.saved is None),
        }
        with st.container(horizontal=True):
            for label, (act, icon, enabled) in buttons.items():
                st.form_submit_button(
                    label,
                    on_click=move,
                    args=(act,),
                    icon=f":material/{icon}:",
                    disabled=not enabled,
                    type="primary" if label == "Send" else "secondary",
                )
    notices.error(st.session_state.pop(_FAULT, ""))
    if game.saved:
        notices.info(f"Saved as {game.saved.parents[1].name}, among the saved probes.")
    elif not game.over:
        notices.caption(
            "Hint fills in what the oracle would play."
            if game.has_oracle
            else "It has no oracle to give hints."
        )


def _set_draft(text: str | None) -> None:
    st.session_state[_DRAFT] = text or ""
    st.session_state[_FORM] = st.session_state.get(_FORM, 0) + 1


def _game_of(probe: Probe) -> HumanGame:
    games, name = _games(), st.query_params.get("game", "")
    game = games.get(name)
    if game and game.probe == probe:
        return game
    if name and game is None:
        notices.info("The server no longer holds that game, so this is a new one.")
    if game and not game.record.actions:
        games.pop(name, game).close()
    while len(games) >= _MOST_GAMES:
        games.pop(next(iter(games))).close()
    name = uuid.uuid4().hex[:12]
    game = games[name] = HumanGame(probe)
    url.write("game", name)
    _set_draft(None)
    return game


@st.cache_resource
def _games() -> dict[str, HumanGame]:
    return {}
