from rollout_core.probe.goals import goal_texts


def test_a_nested_goal_reads_as_an_outline():
    request = {"wish": 'a "lamp"', "limits": [{"attr": "price", "most": 5}], "ids": ["a", "b"], "cap": None}
    assert goal_texts({"requests": [request, {"answer": 3}], "rest": {}}) == {
        "requests": "\n".join(
            [
                '- wish: a "lamp"',
                "  limits:",
                "    - attr: price, most: 5",
                '  ids: ["a", "b"]',
                "  cap: null",
                "- answer: 3",
            ]
        ),
        "rest": "{}",
    }
