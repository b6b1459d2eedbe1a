"""Model files. `plan` fetches each once and stores it by checksum, so that all workers use the same one."""

import errno
import fcntl
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from corpusmill.errors import StorageError, UserError
from corpusmill.store.files import exists, stat
from corpusmill.store.folder import Folder
from corpusmill.store.work import DamagedFileError

FOLDER = "models"
_DRAFT = "draft-"


def fetch_from_hub(repository: str, file: str) -> Path | None:
    """None if the repository has no such file. A cached copy is used without asking the Hub."""
    import huggingface_hub as hub
    from huggingface_hub import constants, errors

    # The Hub's client remembers which files the Hub lacks, but not those that a mirror lacks.
    absence = Path(
        constants.HF_HOME, "corpusmill", "absent", xxhash.xxh3_128_hexdigest(f"{repository}/{file}".encode())
    )
    try:
        cached = hub.try_to_load_from_cache(repository, file)
        if cached is not None:
            return Path(cached) if isinstance(cached, str) else None
        if constants.HF_HUB_OFFLINE and absence.exists():
            return None
        hub.utils.disable_progress_bars()  # type: ignore[attr-defined]
        return Path(hub.hf_hub_download(repository, file))
    except errors.RemoteEntryNotFoundError:
        return None
    except (errors.HFValidationError, errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        # A mirror may not say which part of the address it lacks.
        if isinstance(error.__cause__, errors.HfHubHTTPError) and error.__cause__.response.status_code == 404:
            with suppress(OSError):
                absence.parent.mkdir(parents=True, exist_ok=True)
                absence.touch()
            return None
        raise UserError(
            f"Cannot fetch {file} of {repository} from Hugging Face ({type(error).__name__}). "
            "Check the name, the connection, HF_TOKEN and HF_HUB_OFFLINE, or give a local path."
        ) from None


def _download(url: str, what: str, may_change: bool) -> Path:
    import httpx
    from huggingface_hub import constants

    path = Path(constants.HF_HOME, "corpusmill", xxhash.xxh3_128_hexdigest(url.encode()))
    if path.exists() and (constants.HF_HUB_OFFLINE or not may_change):
        return path
    if constants.HF_HUB_OFFLINE:
        raise UserError(f"{what} {url} is not in {path.parent}, and HF_HUB_OFFLINE is set")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response, draft.open("wb") as file:
            file.writelines(response.raise_for_status().iter_bytes())
        return draft.replace(path)
    except httpx.HTTPError as error:
        refused = isinstance(error, httpx.HTTPStatusError) and error.response.is_client_error
        message = f"{what} {url} cannot be downloaded: {str(error).splitlines()[0]}. A local path works too."
        raise (UserError if refused else StorageError)(message) from None
    finally:
        draft.unlink(missing_ok=True)


def fetch(source: str, what: str = "The model", may_change: bool = False) -> str:
    """Where to read what is given by `hf://owner/name/file`, path or URL. A URL is fetched anew if it may change."""
    location: Path | str | None = source
    if source.startswith("hf://"):
        steps = source.removeprefix("hf://").split("/")
        location = fetch_from_hub("/".join(steps[:2]), "/".join(steps[2:]) or "model.bin")
    elif source.startswith(("http://", "https://")):
        location = _download(source, what, may_change)
    if location is None or stat(str(location)) is None:
        is_folder = location is not None and exists(str(location))
        raise UserError(f"{what} {source} {'is a folder, and has to be a file' if is_folder else 'does not exist'}")
    return str(location)


def file_in(home: str, file: str) -> str | None:
    """Where to read a file of a Hub repository or a folder, or None if that has no such file."""
    if not home.startswith("/") and "://" not in home:
        path = fetch_from_hub(home, file)
        return str(path) if path else None
    return f"{home}/{file}" if not home.startswith("http") and stat(f"{home}/{file}") else None


def read(location: str) -> bytes:
    parent, _, file = location.rpartition("/")
    return Folder(parent).read(file)


def checksum(location: str) -> str:
    parent, _, file = location.rpartition("/")
    if (found := Folder(parent).measure(file)) is None:
        raise UserError(f"{location} does not exist")
    return found.checksum


def _is_intact(folder: Folder, name: str) -> bool:
    """A model's name is its checksum, perhaps with a suffix."""
    found = folder.measure(name)
    return found is not None and found.checksum == name.removeprefix(f"{FOLDER}/").partition(".")[0]


def keep(work: Folder, location: str, suffix: str = "") -> str:
    """Copy a model into the work folder, and return its name there."""
    parent, _, file = location.rpartition("/")
    name = f"{FOLDER}/{checksum(location)}{suffix}"
    if not _is_intact(work, name):
        work.copy_from(Folder(parent), file, name)
    return name


def keep_content(work: Folder, content: Any) -> str:
    name = f"{FOLDER}/{xxhash.xxh3_128_hexdigest(content)}"
    if not _is_intact(work, name):
        work.write(name, content)
    return name


def read_kept(work: Folder, name: str) -> bytes:
    if not _is_intact(work, name):
        raise DamagedFileError(work.location, name)
    return work.read(name)


def named_in(text: str) -> set[str]:
    """The models that a text names, without their suffixes."""
    return set(re.findall(rf"{FOLDER}/[0-9a-f]{{32}}", text))


@contextmanager
def _one_at_a_time(path: Path) -> Iterator[None]:
    """The system gives the lock up if its holder is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@cache
def on_disk(work_location: str, name: str) -> str:
    """A path for libraries that cannot read from an object store. One copy serves all workers of a node."""
    work = Folder(work_location)
    if path := work.local_path(name):
        if not _is_intact(work, name):
            raise DamagedFileError(work_location, name)
        return path
    node = Folder(f"{tempfile.gettempdir()}/corpusmill-models-{os.getuid()}")
    copy = Path(node.location, name)
    with _one_at_a_time(copy):
        if not _is_intact(node, name):
            with suppress(FileNotFoundError):
                node.copy_from(work, name, name)
            if not _is_intact(node, name):
                raise DamagedFileError(work_location, name)
    return str(copy)


def derived_path(inputs: Any, name: str) -> Path:
    """This machine's place for a file that is made from a model. `inputs` is all that it depends on, as JSON."""
    from huggingface_hub import constants

    key = xxhash.xxh3_128_hexdigest(json.dumps(inputs, sort_keys=True).encode())
    return Path(constants.HF_HOME, "corpusmill", "derived", key, name)


def make_once(path: Path, write: Callable[[Path], None]) -> str:
    """Calls `write` with a path in an empty folder, unless the file exists or another process is making it."""
    if path.exists():
        return str(path)
    try:
        with _one_at_a_time(path):
            for left_by_a_crash in path.parent.glob(f"{_DRAFT}*"):
                shutil.rmtree(left_by_a_crash, ignore_errors=True)
            if not path.exists():
                with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=path.parent) as folder:
                    write(draft := Path(folder, path.name))
                    draft.replace(path)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.ENOTDIR):
            raise
        raise UserError(f"{path} cannot be made: {error.strerror}. HF_HOME chooses the folder.") from None
    return str(path)
