"""Nothing that a release made public has gone."""

import shutil

import pytest

from corpusmill.recipe.loading import load_recipe
from tests.compat.breaks import breaks
from tests.compat.output_format import OUTPUTS, output_format
from tests.compat.releases import DATE
from tests.compat.surface import surface
from tests.support.inline import run_recipe


def test_names_commands_recipe_keys_tasks_fields_and_routes_are_all_there(release):
    assert breaks(release.read("surface.json"), surface()) == []


def test_the_same_recipes_publish_the_same_files_columns_and_keys(release, sample):
    for output in OUTPUTS:
        shutil.rmtree(sample / output)
        run_recipe(load_recipe(sample / f"{output}.yaml"), date=DATE)
    assert breaks(release.read("output_format.json"), output_format(sample)) == []


ARGUMENT = {"has": ["keyword", "string=a", "integer"], "default": "1", "position": 0, "maximum": 5}


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        ({"f > x": ARGUMENT}, []),
        ({"f > x": ARGUMENT, "f > y": {"default": "2"}, "g": {}, "g > x": {"required": True}}, []),
        ({"f > x": ARGUMENT | {"has": ["keyword", "string", "number", "null"], "maximum": 6}}, []),
        ({}, ["f > x is gone"]),
        ({"f > x": ARGUMENT, "f > y": {"required": True}}, ["f > y is new and required"]),
        ({"f > x": ARGUMENT | {"required": True}}, ["f > x is now required"]),
        ({"f > x": ARGUMENT | {"default": "2"}}, ["f > x had the default '1', and now '2'"]),
        ({"f > x": ARGUMENT | {"position": 1}}, ["f > x had the position 0, and now 1"]),
        ({"f > x": ARGUMENT | {"has": ["keyword", "string=b", "integer"]}}, ["f > x has lost string=a"]),
        ({"f > x": ARGUMENT | {"maximum": 4}}, ["f > x has the narrower maximum 4"]),
        ({"f > x": ARGUMENT | {"minimum": 0}}, ["f > x has the narrower minimum 0"]),
    ],
)
def test_an_addition_passes_and_a_loss_does_not(today, expected):
    assert breaks({"f": {}, "f > x": ARGUMENT}, {"f": {}} | today) == expected
