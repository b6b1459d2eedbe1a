"""Data sets on the Hugging Face Hub, as `hf://datasets/OWNER/NAME[@REVISION][/PATH]`."""

import os
import re
from urllib.parse import unquote

from pyarrow import fs

from corpusmill.errors import StorageError, UserError

PREFIX = "hf://"
_ADDRESS = re.compile(r"hf://datasets/([^/@]+/[^/@]+)(?:@(refs/convert/[\w.-]+|refs/pr/\d+|[^/]+))?(/.*)?", re.DOTALL)


def file_system() -> fs.FileSystem:
    from huggingface_hub import HfFileSystem

    return fs.PyFileSystem(fs.FSSpecHandler(HfFileSystem(endpoint=os.environ.get("HF_ENDPOINT"))))


def pinned(location: str) -> tuple[str, str]:
    """The address with a commit in place of its branch, so that all workers read the same files, and that commit."""
    import huggingface_hub as hub
    from huggingface_hub import errors

    if not (found := _ADDRESS.fullmatch(location)):
        raise UserError(f"Cannot read {location}: write a data set on the Hub as hf://datasets/OWNER/NAME")
    name, revision, path = found.groups()
    try:
        commit = (
            hub.HfApi(os.environ.get("HF_ENDPOINT")).dataset_info(name, revision=revision and unquote(revision)).sha
        )
    except Exception as error:  # The Hub's client and its HTTP library share no base class.
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        is_refused = status in (401, 403, 404) or isinstance(error, ValueError | errors.OfflineModeIsEnabled)
        raise (UserError if is_refused else StorageError)(
            f"Cannot list {location} on Hugging Face ({status or type(error).__name__}). "
            "Check the name and the revision, the connection, HF_TOKEN and HF_HUB_OFFLINE."
        ) from None
    return f"hf://datasets/{name}@{commit}{path or ''}", str(commit)
