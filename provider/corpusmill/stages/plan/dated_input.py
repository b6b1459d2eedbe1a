"""A date's input may be missing, which for any other input is a mistake."""

from corpusmill.errors import NoInputError, UserError
from corpusmill.recipe.date_fields import before_date, has_date, steps_after_date
from corpusmill.runtime.job import Job
from corpusmill.store.files import exists
from corpusmill.store.listing import NothingThereError, list_input
from corpusmill.store.patterns import is_glob


def _is_missing(pattern: str, location: str) -> bool:
    try:
        return not any(
            file.size and not file.name.rpartition("/")[2].startswith((".", "_")) for file in list_input(location)
        )
    except NothingThereError:
        # A misspelt folder or an unmounted disk would otherwise pass for one quiet day after another.
        folder = before_date(pattern)
        if folder.partition("://")[2 if "://" in folder else 0] and not is_glob(folder) and not exists(folder):
            raise UserError(f"The input {location} does not exist, and neither does {folder}") from None
        return True


def missing_inputs(job: Job) -> list[str]:
    """Raises NoInputError if all inputs that follow the date are missing."""
    if job.run.date is None:
        return []
    dated = [pair for pair in zip(job.run.date.inputs, job.recipe.inputs, strict=True) if has_date(pair[0])]
    missing = [location for pattern, location in dated if _is_missing(pattern, location)]
    if dated and len(missing) == len(dated):
        for pattern, location in dated:
            folder = location.rsplit("/", steps_after_date(pattern))[0]
            if folder != location and not _is_missing(pattern, folder):
                raise UserError(f"{folder} holds files, but none that the input {location} names")
        raise NoInputError(f"There is no input for {job.run.date.name} in {', '.join(missing)}")
    return missing
