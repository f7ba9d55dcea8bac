"""Every release's public names and commands still take the calls that they took, and the docs list them all."""

import json

import pytest
from public_names import DOCS, code_words, commands, public_names
from stored_files import for_each_release

import gpukit
from gpukit import backend, show


def pinned(release, what):
    return json.loads((release / f"{what}.json").read_bytes())


def assert_calls_still_fit(released, now):
    for name, before in released.items():
        assert name in now
        (places_before, places_now), (needed_before, needed_now) = (
            [[parameter[0] for parameter in each if parameter[column]] for each in (before, now[name])]
            for column in (1, 2)
        )
        assert places_now[: len(places_before)] == places_before, name
        assert {parameter[0] for parameter in before} <= {parameter[0] for parameter in now[name]}, name
        assert set(needed_now) <= set(needed_before), name


@for_each_release
def test_released_calls_still_fit(release):
    if backend.gpu():
        pytest.skip("on a GPU, cuTile's names are NVIDIA's own")
    assert_calls_still_fit(pinned(release, "names"), public_names())


@for_each_release
def test_released_options_are_still_taken(release):
    now = commands()
    for command, options in pinned(release, "commands").items():
        assert options.items() <= now[command].items(), command


def test_the_docs_name_every_function_figure_and_option():
    assert {*gpukit.__all__, *show.__all__} <= code_words("api")
    options = {flag for options in commands().values() for flag in options}
    assert options <= code_words(*(page.stem for page in DOCS.glob("*.md")))


def test_no_lesson_s_figure_hides_another():
    assert sorted(show.__all__) == sorted(set(show.__all__))
