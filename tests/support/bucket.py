"""A folder of a test's own on the S3 server."""

import uuid

from pyarrow import fs

from benchmarks.s3_server import BUCKET


class Bucket:
    def __init__(self, server, scratch):
        self.server, self._scratch = server, scratch
        self._client, self._root = server.client(), f"{BUCKET}/{uuid.uuid4().hex[:8]}"
        self.url = f"s3://{self._root}"

    def upload(self, folder, name):
        for file in filter(lambda file: file.is_file(), folder.rglob("*")):
            with self._client.open_output_stream(f"{self._root}/{name}/{file.relative_to(folder)}", None) as stream:
                stream.write(file.read_bytes())
        return f"{self.url}/{name}"

    def files(self, name):
        """Each with the time when it was written."""
        found = self._client.get_file_info(fs.FileSelector(f"{self._root}/{name}", recursive=True))
        return {file.path.removeprefix(f"{self._root}/{name}/"): file.mtime for file in found if file.is_file}

    def download(self, name):
        folder = self._scratch / uuid.uuid4().hex
        for file in self.files(name):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            with self._client.open_input_file(f"{self._root}/{name}/{file}") as stream:
                (folder / file).write_bytes(stream.read())
        return folder
