from hypothesis import given, settings
from hypothesis import strategies as st

from driftguard.rendering.charts import round_values
from driftguard.rendering.wording import figure


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 100), st.floats(1e-3, 1e4))
def test_an_axis_has_a_few_ticks_within_its_range(low, span):
    ticks = round_values(low, low + span)
    assert 3 <= len(ticks) <= 9
    assert low - 1e-9 <= ticks[0] < ticks[-1] <= low + span + 1e-9


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e9, 1e9))
def test_a_figure_reads_back_as_its_value(value):
    text = figure(value)
    assert "e" not in text and text != "-0"
    assert abs(float(text.replace(",", "")) - value) <= 0.0051 * abs(value) + 1e-6


def test_a_tiny_p_value_is_not_shown_as_zero():
    assert figure(2.5e-7, 2) == "0.00000025"
