"""Fetches the models of the given recipe sections into HF_HOME."""

import sys
import tempfile

import yaml

from corpusmill.recipe.loading import load_recipe
from corpusmill.runtime.pins import fetch_pins
from corpusmill.stages.graph import stages_of
from corpusmill.store.work import WorkFolder

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sections = {"tokenize": False, **(yaml.safe_load(sys.argv[1]) or {})}
        recipe = load_recipe({"input": scratch, "output": scratch, **sections})
        fetch_pins(stages_of(recipe), recipe, WorkFolder(scratch))
