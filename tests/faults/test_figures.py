import pytest

from benchmarks.speed.figures import Figure


@pytest.mark.parametrize(
    ("bound", "missed"),
    [({"at_most": 2}, False), ({"at_most": 1.9}, True), ({"at_least": 2.1}, True), ({}, False)],
)
def test_a_figure_is_judged_by_its_medians(bound, missed):
    figure = Figure("Work", [1, 4, 900], "a peer", [2, 2, 2], **bound)

    assert figure.missed == ("missed" in figure.row) == missed
