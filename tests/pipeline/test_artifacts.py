import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from driftguard.pipeline.artifacts import _text, artifact_key

seeded = settings(derandomize=True, deadline=None, database=None)
markup = st.lists(st.sampled_from([*"ab1 \n|\\*_`[]()!<>&#~-", "<b>", "&amp;", "[x](y)"])).map(
    "".join
)


@seeded
@given(markup)
def test_users_text_stays_text_in_its_table_cell(name):
    tokens = MarkdownIt("js-default", {"html": True}).parse(f"| h |\n| --- |\n| x{_text(name)} |")
    _, cell = (token for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in cell.children] == [
        ("text", f"x{' '.join(name.split())}")
    ]


def test_each_monitor_has_a_key_of_its_own_that_prefect_accepts():
    names = ["line-1", "Line-1", "line_1", "line 1", "line.1", "線", "面"]
    keys = [artifact_key(name) for name in names]
    assert keys[0] == "driftguard-line-1"
    assert len(set(keys)) == len(names)
    assert all(re.fullmatch("[a-z0-9-]+", key) for key in keys)
