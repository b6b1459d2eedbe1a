"""The commonest mistakes in a recipe's paths, found before a cluster is started for them."""

import tempfile
from pathlib import Path

from corpusmill.errors import StorageError, UserError
from corpusmill.recipe.models import Recipe
from corpusmill.stages.plan.run import FILES_PER_SURVEY, MOST_INPUTS_APART, survey_all
from corpusmill.stages.shared.input_files import list_files
from corpusmill.stages.shared.inputs import side_tables
from corpusmill.store.outages import is_busy


def _check_input(recipe: Recipe) -> None:
    first = recipe.model_copy(update={"input": recipe.input[:MOST_INPUTS_APART]})
    for files in list_files(first, with_versions=False).inputs:
        surveys = survey_all(files[:FILES_PER_SURVEY], recipe.columns, recipe.media_fields)
        if len(surveys) == len(files):
            side_tables(first.input, recipe.columns, files, dict(zip(files, surveys, strict=True)))


def check_paths(recipe: Recipe) -> None:
    try:
        for own in recipe.by_source().values():
            _check_input(own)
    except (OSError, StorageError) as error:
        # The run itself waits for a store that is busy.
        if not is_busy(error):
            raise UserError(f"Cannot read the input: {error}") from None
    for location in (recipe.output, recipe.work_location):
        if "://" not in (path := location.removeprefix("file://")):
            try:
                Path(path).mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=path).close()
            except OSError as error:
                raise UserError(f"Cannot write to {location}: {error.strerror}") from None
