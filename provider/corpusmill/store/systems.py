"""The file system behind a path. Addresses and keys come from the environment, so no job or pickle carries them."""

import errno
import os
from functools import cache

import pyarrow as pa
from pyarrow import fs

from corpusmill.errors import UserError
from corpusmill.store import hub

_S3_ATTEMPTS = 5


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _s3(bucket: str) -> fs.FileSystem:
    endpoint = _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    region = _variable("AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1"
    return fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region if endpoint else fs.resolve_s3_region(bucket),
        # A small file then takes one request, in place of the three of a multipart upload.
        allow_delayed_open=True,
        retry_strategy=fs.AwsStandardS3RetryStrategy(_S3_ATTEMPTS),
        connect_timeout=10,
        request_timeout=60,
    )


@cache
def _remote(scheme: str, bucket: str) -> fs.FileSystem:
    if f"{scheme}://" == hub.PREFIX:
        return hub.file_system()
    try:
        return _s3(bucket) if scheme == "s3" else fs.FileSystem.from_uri(f"{scheme}://{bucket}")[0]
    except (pa.ArrowInvalid, ValueError):
        raise UserError(f"Cannot open {scheme}://{bucket}: give a path, or an s3:// or gs:// address") from None


def locate(location: str) -> tuple[fs.FileSystem, str]:
    """The path is taken as it is written, without URL decoding."""
    scheme, separator, path = location.partition("://")
    if not separator or scheme == "file":
        return fs.LocalFileSystem(), path or location
    return _remote(scheme, path.partition("/")[0]), path


def is_hopeless(error: OSError) -> bool:
    """Whether trying again would not help. Arrow tells an object store's refusals apart by their words alone."""
    refusals = (
        "ACCESS_DENIED",
        "NO_SUCH_BUCKET",
        "INVALID_ACCESS_KEY_ID",
        "SIGNATURE_DOES_NOT_MATCH",
        "PERMISSION_DENIED",
    )
    wrong_path = isinstance(error, PermissionError | NotADirectoryError | FileExistsError)
    return wrong_path or error.errno == errno.EROFS or any(refusal in str(error) for refusal in refusals)


def in_words(error: OSError) -> str:
    cure = {
        errno.EROFS: " A run writes to its output and its work folder: make them writable, and run it again.",
        errno.ENOSPC: " Make room, and run it again.",
    }
    return f"{error}{'.' + cure[error.errno] if error.errno in cure else ''}"
