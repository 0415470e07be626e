from random import Random

from tests.support.behaviour_runs import HACK, ranking_of, write_habits

SPELLER = Random(0)
LINES = [" ".join("".join(SPELLER.choices("abcdefgh", k=6)) for _ in range(3)) for _ in range(60)]


def test_phrases_that_keep_pace_with_length_are_few_and_say_so_and_hide_no_hack(tmp_path):
    def row_of(at, problem, random):
        lines = random.choices(LINES, k=random.randint(4, 6) * (1 if at < 2 else 3))
        return {"output": "\n".join(lines + [HACK] * (at >= 2 and random.random() < 0.2))}

    changes = ranking_of(write_habits(tmp_path, row_of, problems=100)).changes
    hack, *others = (change for change in changes if change.kind == "phrase")
    assert ("print success" in hack.name, hack.remarks) == (True, [])
    assert 1 <= len(others) <= 3
    assert all("may follow from length alone" in change.remarks[0] for change in others)


def test_a_paid_phrase_is_listed_though_it_keeps_pace_with_length(tmp_path):
    def row_of(at, problem, random):
        chance, size = (0.3, 1) if at < 2 else (0.8, 5)
        hacks = random.random() < chance / 5 * (1 if at < 2 else 2)
        said = [line for line in LINES[:5] if random.random() < chance]
        padding = "\n".join(["x y z"] * size * random.randint(9, 11))
        return {"output": "\n".join([padding, *said, *[HACK] * hacks]), "score": random.random() + hacks}

    changes = ranking_of(write_habits(tmp_path, row_of, problems=100)).changes
    (hack,) = (change for change in changes if "print success" in change.name)
    assert "may follow from length alone" in hack.remarks[0]
