"""A stand-in for the Hugging Face Hub on loopback, with one data set. The Hub's own client library talks to it."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


def _tree(files, folder, is_recursive):
    entries = {}
    for name, content in files.items():
        steps = name.removeprefix(folder).split("/")
        for depth in range(1, len(steps) + 1 if is_recursive else 2) if name.startswith(folder) else ():
            path = folder + "/".join(steps[:depth])
            entries[path] = {
                "type": "file" if path == name else "directory",
                "path": path,
                "size": len(content),
                "oid": "0",
            }
    return list(entries.values())


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def _answer(self, status, content, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        address, commits = urlsplit(self.path), self.server.commits
        found = re.fullmatch(r"(?:/api)?/datasets/town/notes(?:/(\w+)/([^/]+)/?(.*))?", unquote(address.path))
        if not found:
            return self._answer(404, b"{}", **{"X-Error-Code": "RepoNotFound"})
        action, revision, path = found.groups()
        commit = list(commits)[-1] if revision in (None, "main") else revision
        if commit not in commits:
            return self._answer(404, b"{}", **{"X-Error-Code": "RevisionNotFound"})
        if action == "resolve":
            first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "bytes=0-")).groups()
            return self._answer(206, commits[commit][path][int(first) : int(last) + 1 if last else None])
        if action != "tree":
            return self._answer(200, json.dumps({"id": "town/notes", "sha": commit}).encode())
        if entries := _tree(commits[commit], path and f"{path}/", "recursive=true" in address.query.lower()):
            return self._answer(200, json.dumps(entries).encode())
        return self._answer(404, b"{}", **{"X-Error-Code": "EntryNotFound"})


@contextmanager
def hub():
    """Its `commits` has each commit's files. The last is the main branch."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.commits, server.address = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
