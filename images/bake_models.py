"""Fetches the models of the given recipe sections into HF_HOME."""

import sys
import tempfile

import yaml

from corpusmill.recipe.loading import load_recipe
from corpusmill.stages.pinning import pin
from corpusmill.store.folder import Folder

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sections = {"tokenize": False, **(yaml.safe_load(sys.argv[1]) or {})}
        pin(load_recipe({"input": scratch, "output": scratch, **sections}), Folder(scratch))
