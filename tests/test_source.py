"""Rules for the source that no linter holds."""

import ast
import re
from collections import Counter
from pathlib import Path

from rollout_core.formats.registry import built_in_formats
from rollout_core.ui.streamlit_hooks import with_hooks

CHECKOUT = Path(__file__).parents[1]
PACKAGE = CHECKOUT / "rollout_core"


def sources(*endings):
    paths = (path for folder in (PACKAGE, CHECKOUT / "pages") for path in folder.rglob("*"))
    return {path: path.read_text(encoding="utf-8") for path in paths if path.suffix in endings}


def test_streamlit_s_internals_are_named_in_one_file():
    private = re.compile(r"data-testid|\.st[A-Z]|streamlit\.runtime|st-emotion")
    naming = [path.name for path, text in sources(".py", ".css", ".js").items() if private.search(text)]
    assert naming == ["streamlit_hooks.py"]
    assert not any(":--" in with_hooks(path) for path in sources(".css", ".js"))


def test_nothing_above_the_formats_tests_a_format_s_name():
    names = "|".join(re.escape(format.name) for format in built_in_formats() if "-" in format.name)
    testing = re.compile(rf'"({names})"|format(\.name)?( or "")?\)?\.(starts|ends)with')
    above = {path: text for path, text in sources(".py").items() if PACKAGE / "formats" not in path.parents}
    assert [path for path, text in above.items() if testing.search(text)] == []


def test_no_two_classes_share_a_name():
    trees = (ast.parse(text) for text in sources(".py").values())
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, uses in names.items() if uses > 1 and not name.startswith("_")] == []
