"""What every lesson must have, and every widget moved through its whole range, or to both ends in a blank lesson."""

import itertools
import json
import re
import warnings

import pytest
from chart_text import chart_page, unreadable_text
from lesson_code import NOTEBOOKS, cells_of, run_lesson

from gpukit.course import LESSONS

FIGURE = "application/vnd.plotly.v1+json"
MOST_SAVED_BYTES = 1_500_000  # JupyterLab adds an image of each chart.
SOURCES = re.compile(r"Counted by|Measured here|Recorded|Predicted|[Cc]alculated|[Mm]odel")


def test_every_notebook_but_the_first_is_a_lesson():
    assert list(NOTEBOOKS) == ["start_here", *LESSONS]


@pytest.mark.parametrize("lesson", LESSONS)
def test_has_the_shape_of_a_lesson(lesson):
    prose, code = cells_of(lesson, "markdown"), "\n".join(cells_of(lesson, "code"))
    assert len(prose[0].split()) <= 150
    assert 600 <= len(re.findall(r"\S*\w\S*", " ".join(prose))) <= 1800
    assert "## What to remember" in prose[-1]
    assert re.findall(r"^check\((\w+)\)$", code, re.MULTILINE) == [exercise.name for exercise in LESSONS[lesson]]
    assert 2 <= len(LESSONS[lesson]) <= 4


def links_in(lesson):
    targets = re.findall(r"\]\(([^)]+\.ipynb)\)", " ".join(cells_of(lesson, "markdown")))
    return [(NOTEBOOKS[lesson].parent / target).resolve() for target in targets]


def test_the_map_lists_every_lesson_in_order():
    assert list(dict.fromkeys(links_in("start_here"))) == [NOTEBOOKS[lesson].resolve() for lesson in LESSONS]


@pytest.mark.parametrize(("lesson", "following"), list(itertools.pairwise([*LESSONS, "start_here"])))
def test_ends_with_a_link_to_the_next(lesson, following):
    assert links_in(lesson)[-1] == NOTEBOOKS[following].resolve()
    assert all(target.is_file() for target in links_in(lesson))


def assert_well_drawn(bundles):
    for bundle in bundles:
        assert "could not be drawn" not in bundle["text/plain"]
        if FIGURE in bundle:
            layout = bundle[FIGURE]["layout"]
            assert SOURCES.search(layout["title"]["text"])
            assert any(name.startswith("xaxis") and axis.get("title") for name, axis in layout.items())


@pytest.fixture(scope="module")
def page():
    with chart_page() as page:
        yield page


def figures_in(bundles):
    return [bundle[FIGURE] for bundle in bundles if FIGURE in bundle]


def length_of_headings(figure):
    layout = figure["layout"]
    return sum(len(each.get("text", "")) for each in [layout["title"], *layout.get("annotations", ())])


@pytest.mark.parametrize("filled", [False, True], ids=["blank", "filled in"])
@pytest.mark.parametrize("lesson", LESSONS)
def test_every_control_moves_through_its_range(lesson, filled, shown, capfd, request, monkeypatch):
    monkeypatch.setattr("gpukit.show.gpukit_run", lambda program: None)  # It is slow to start, and nbval runs it.
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        run_lesson(lesson, filled=filled)
    assert [str(each.message) for each in warned if issubclass(each.category, UserWarning)] == []
    assert capfd.readouterr().err == ""
    assert_well_drawn(thing for thing in shown if isinstance(thing, dict))

    widgets = [thing for thing in shown if not isinstance(thing, dict)]
    assert widgets or not filled
    outputs = [thing if isinstance(thing, dict) else thing.children[-1].outputs for thing in shown]
    assert len(json.dumps(outputs, indent=1)) < MOST_SAVED_BYTES
    figures = figures_in(thing for thing in shown if isinstance(thing, dict))
    for widget in widgets:
        *controls, output = widget.children
        states = figures_in(each["data"] for each in output.outputs)
        for control in controls:
            initial, pictures = control.index, set()
            last = len(control.options) - 1
            for control.index in [*(range(last) if filled else [0]), last, initial]:
                assert_well_drawn(each["data"] for each in output.outputs)
                pictures.add(repr(output.outputs))
                states += figures_in(each["data"] for each in output.outputs)
            assert len(pictures) > 1 or not filled, f"{control.description} changes nothing"
        # Laying out every state would take minutes.
        figures += [states[0], max(reversed(states), key=length_of_headings)] if states else []

    if filled:
        page = request.getfixturevalue("page")
        distinct = {repr(figure): figure for figure in figures}.values()
        assert [text for figure in distinct for text in unreadable_text(page, figure)] == []
