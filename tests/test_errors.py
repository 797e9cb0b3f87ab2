import pytest

import inscope
from inscope.errors import listing, quoted


def test_a_long_value_shows_where_it_is_cut():
    assert quoted("a" * 78) == repr("a" * 78)
    assert quoted("a" * 79) == "'" + "a" * 75 + "...'"
    assert quoted(list(range(99)), 12) == "[0, 1, 2...]"
    assert listing(["a" * 999, "b", "c"], 2) == "'" + "a" * 75 + "...', 'b' and 1 more"


def test_a_warning_points_at_the_callers_line(model):
    with pytest.warns(inscope.InscopeWarning, match="under another label") as caught:
        model.add([(model.texts[0], "elsewhere")])
    assert {each.filename for each in caught if each.category is inscope.InscopeWarning} == {__file__}
