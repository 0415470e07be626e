import base64
import io
import random
import re
from html import unescape
from types import SimpleNamespace

import PIL.Image
import pytest

from rollout_core.episode import Episode, Image, Message, ToolCall, Turn
from rollout_core.patterns import compile_pattern
from rollout_core.transcript.boards import find_board
from rollout_core.transcript.difference import first_difference, pair_html
from rollout_core.transcript.entries import Highlight, NumberedMessage, entries_of, pages_of
from rollout_core.transcript.html import Options, episode_html, message_html
from rollout_core.transcript.markup import match_spans
from rollout_core.transcript.raw import raw_pages
from rollout_core.transcript.replay import moves_of
from rollout_core.transcript.segments import segments

MARKUP = '"><script>x</script><img src=pixel.png>'
BEFORE, AFTER = "#####\n#PXO#\n#####", "#####\n#_P√#\n#####"


def seen(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


def body(text, role="assistant", **options):
    html = message_html(NumberedMessage(1, Message(role, text)), Options(**options))
    return html[html.index('<div class="ep-body">') :]


def talk(*texts, **more):
    messages = [Message(("user", "assistant")[at % 2], text) for at, text in enumerate(texts)]
    return Episode(messages=messages, **more)


def test_any_mixture_of_tags_and_matches_keeps_every_character():
    parts = ["<think>", "</think>", "<answer>", "</answer>", "<tool_call>", "</tool_response>", "```", "\n"]
    parts += ["<tool_response>", "#### 4", "##_#\n", " ", "\t", "é<b>&amp;", "word"]
    generator, highlight = random.Random(0), Highlight(compile_pattern(r"k>\s*<|é.|d\n"))
    for _ in range(1000):
        text = "".join(generator.choices(parts, k=generator.randint(1, 10)))
        assert seen(body(text, generator.choice(["assistant", "user"]), highlight=highlight)) == text


def test_hidden_characters_are_spelled_out():
    assert seen(body("a\r\0\x1b[0m\u202e\u200b\ud800")) == "a\\r\\x00\\x1b[0m\\u202e\\u200b\ufffd"


def test_no_part_of_an_episode_becomes_markup():
    episode = Episode(
        dump=MARKUP,
        run=MARKUP,
        env=MARKUP,
        messages=[
            Message("system", MARKUP * 20),
            Message(MARKUP, MARKUP, (ToolCall(MARKUP, MARKUP),), reasoning=MARKUP),
            Message("assistant", MARKUP, images=(Image(b"", MARKUP, (1, 1)),)),
        ],
        turn_records=[Turn(actions=[MARKUP], info={MARKUP: MARKUP})],
        fields={"goal": {MARKUP: MARKUP * 9}, "reason": MARKUP},
    )
    html = episode_html(episode)
    assert MARKUP in seen(html)
    assert not re.search("<script|<img", html)


@pytest.mark.parametrize(
    ("role", "text", "kinds"),
    [
        ("assistant", "<think>a</think>\n<answer>b</answer>", ["reasoning", "answer"]),
        ("assistant", "a</think>b", ["reasoning", "prose"]),
        ("assistant", "a<tool_call>{", ["prose", "call"]),
        ("assistant", "so\n#### 18", ["prose", "answer"]),
        ("user", "Write <think> a </think>.", ["prose"]),
        ("user", "<tool_response>1</tool_response>", ["result"]),
        ("user", f"State:\n{BEFORE}\nGo on.", ["prose", "aligned", "prose"]),
    ],
)
def test_parts_are_set_apart(role, text, kinds):
    assert [segment.kind for segment in segments(text, role)] == kinds


def test_matches_are_marked_only_in_the_role_searched_and_open_a_fold():
    highlight = Highlight(compile_pattern("√b", literal=True), "system")
    assert "<mark>" not in body("a√b", highlight=highlight)
    assert re.search(
        "<details[^>]* open>.*<mark>√b</mark>", body("é" * 300 + "√b", "system", highlight=highlight)
    )
    assert re.search('<details class="ep-fold">', body("é" * 300, "system", highlight=highlight))


def test_a_huge_message_is_cut_and_the_raw_pages_hold_all_of_it():
    text = "".join(map(str, range(70_000))) + "needle"
    shown = seen(body(text, longest=10, highlight=Highlight(compile_pattern("needle"))))
    assert shown == f"0123456789Cut here: {len(text) - 10:,} more characters, with a match. "
    pages = raw_pages(entries_of(talk(text)))
    assert len(pages) == 4
    assert "".join(piece.text[slice(*piece.span)] for page in pages for piece in page) == text


def test_turn_records_and_the_final_state_are_shown():
    records = [Turn(-0.1, False), Turn(10.9, True, ["Up", 2])]
    episode = talk("a", "b", "c", "d", turns=2, turn_records=records, final_state=Message("user", "end"))
    text = seen(episode_html(episode))
    assert re.search(
        "turn 1invalid actionreward −0.1.*turn 2actions \\[Up, 2\\]reward \\+10.9.*final state.*end", text
    )


def test_turns_are_not_numbered_where_the_messages_are_only_a_window():
    assert [entry.turn for entry in entries_of(talk("a", "b", turns=5))] == [None, None]


def test_the_goal_is_shown_even_if_it_holds_itself():
    goal = {"colour": "red"}
    goal["again"] = goal
    text = seen(episode_html(talk("a", fields={"goal": goal, "parts": {"task": 0.5}, "reason": "gave_up"})))
    assert "Ended bygave_upReward partstask 0.5Hidden goalcolour red · again <cycle>" in text


def test_images_are_bounded_and_a_bad_one_is_a_note():
    images = (Image(bytes(2000 * 10), "L", (2000, 10)), Image(b"junk"), Image(b"", "L", (10**6, 10**6)))
    html = episode_html(Episode(messages=[Message("user", "", images=images)]))
    [data] = re.findall('src="data:image/png;base64,([^"]*)"', html)
    assert PIL.Image.open(io.BytesIO(base64.b64decode(data))).size == (640, 3)
    assert html.count("An image cannot be shown") == 2


def test_pages_cover_every_message_once_and_are_bounded_in_size():
    assert [len(page) for page in pages_of(entries_of(talk(*"x" * 250)))] == [100, 100, 50]
    assert [len(page) for page in pages_of(entries_of(talk(*["x" * 10**5] * 12)))] == [10, 2]
    assert "150 more messages not shown" in episode_html(talk(*"x" * 250))


@pytest.mark.parametrize(
    ("state", "is_lake"),
    [(f"Map:\n{BEFORE} (reward: -0.1)", False), ("_O\nXG", True), ("###\n###", None), ("XO\nOX", None)],
)
def test_boards_are_told_from_other_grids(state, is_lake):
    board = find_board(state)
    assert (board and board.is_lake) is is_lake


def test_a_replay_ends_in_the_final_state_or_admits_that_it_is_missing():
    [move] = moves_of(entries_of(talk(BEFORE, "Right", final_state=Message("user", AFTER))))
    assert (move.before.board.rows[1], move.after.board.rows[1]) == ("#PXO#", "#_P√#")
    assert moves_of(entries_of(talk(BEFORE, "Right")))[0].after.board is None


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (("q", "abXd"), (1, 2)),
        (("q", "ab"), (1, 2)),
        (("q", "abcd", "more"), (2, None)),
        (("q", "abcd"), None),
    ],
)
def test_the_first_difference(other, expected):
    difference = first_difference(entries_of(talk("q", "abcd")), entries_of(talk(*other)))
    assert (difference and difference[:2]) == expected


def test_the_difference_is_marked_on_both_sides():
    left, right = entries_of(talk("q", "<think>ab</think>")), entries_of(talk("q", "<think>a"))
    html = pair_html([(left, Options()), (right, Options())], range(2), first_difference(left, right))
    text = seen(html.replace('<span class="ep-parting">', "|"))
    assert re.search(r"<think>a\|b</think>.*<think>a\|$", text)


def test_a_pattern_that_matches_nothing_everywhere_is_not_tried_at_every_character():
    empty_matches = re.compile("x*").finditer("a" * 1_000_000)
    assert match_spans(SimpleNamespace(finditer=lambda text: empty_matches), "") == []
    assert next(empty_matches).start() < 100_000


def test_a_long_prompt_is_clamped_only_where_a_reply_follows():
    prompt = Message("user", "A line.\r\n" * 50)
    assert "ep-clamped" in episode_html(Episode(messages=[prompt, Message("assistant", "Done.")]))
    assert "ep-clamped" not in episode_html(Episode(messages=[prompt]))


def test_errors_and_the_tool_that_answers_are_named():
    call = Message("assistant", "", (ToolCall("lookup", "{}"),), reasoning="Let me see.")
    page = episode_html(Episode(messages=[call, Message("tool", "42")], error="<timeout>", truncated=True))
    assert page.count("lookup") == 2
    assert all(words in page for words in ("&lt;timeout&gt;", "cut short", "Let me see."))
