import re
from dataclasses import replace
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.fleet import SegmentState
from driftguard.pipeline.artifacts import artifact_key
from driftguard.pipeline.markdown import text
from driftguard.pipeline.segment_states import states_table, tally

seeded = settings(derandomize=True, deadline=None, database=None)
markup = st.lists(st.sampled_from([*"ab1 \n|\\*_`[]()!<>&#~-", "<b>", "&amp;", "[x](y)"])).map(
    "".join
)


@seeded
@given(markup)
def test_users_text_stays_text_in_its_table_cell(name):
    tokens = MarkdownIt("js-default", {"html": True}).parse(f"| h |\n| --- |\n| x{text(name)} |")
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


def test_a_thousand_segments_are_all_counted_and_the_worst_listed_as_text(tmp_path):
    path = tmp_path / "monitors.toml"
    path.write_text(
        'console_url = "https://ops.example/a(b)"\n'
        '[monitors.line]\nsource = "in"\nreference = "line.ref"\nwindow = 20\n'
    )
    name = "a|b) <img src=x> ![x](y) *z*"
    healthy = SegmentState("line", name, "healthy", "", None, None, [], None, None)
    segments = [replace(healthy, state="silent")] * 60 + [healthy] * 940

    markdown = "\n\n".join(states_table(segments, load_config(path), ZoneInfo("UTC")))

    assert tally(segments) == "Silent: 60, Healthy: 940"
    assert "And 950 more (Silent: 10, Healthy: 940)." in markdown
    assert len(markdown) < 15_000
    html = MarkdownIt("js-default", {"html": True}).render(markdown)
    assert html.count(">a|b) &lt;img src=x&gt; ![x](y) *z*</td>\n<td>Silent</td>") == 50
