import pytest

from rollout_core.text import unescaped


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (
            r'{"code": "a\nb"} so \theta \neq 0, "\text{x}"',
            '{"code": "a\nb"}' + r' so \theta \neq 0, "\text{x}"',
        ),
        (
            r'\tau {"a": [1.5, null, {"b": "\t"}]} \tau {"c": "\n',
            '\\tau {"a": [1.5, null, {"b": "\t"}]} \\tau {"c": "\n',
        ),
        (r'\text{"a \theta"}', r'\text{"a \theta"}'),
        (r'{"path": "C:\\new", "say": "\"hi\""}', r'{"path": "C:\new", "say": ""hi""}'),
    ],
)
def test_only_the_strings_of_json_are_unescaped(text, meant):
    assert unescaped(text) == meant
