"""Stands in front of a server on loopback, passes every byte on, and notes the requests."""

import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import unquote

_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) (/\S*) HTTP/1\.1\r\n(.*?)\r\n\r\n", re.DOTALL)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    fetched_bytes: int

    @property
    def is_listing(self) -> bool:
        return "list-type=" in self.path


def _pump(source: socket.socket, sink: socket.socket, note: Callable[[bytes], None] = lambda chunk: None) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 20):
            note(chunk)
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)


@contextmanager
def request_log(
    port: int, is_refused: Callable[[Request], bool] = lambda request: False
) -> Iterator[tuple[int, list[Request]]]:
    """The port to use in place of `port`, and the list that the requests go into. A refused one is answered 503."""
    requests: list[Request] = []

    def note(client: socket.socket, chunk: bytes) -> None:
        for method, path, headers in _REQUEST.findall(chunk):
            wanted = re.search(rb"(?im)^range: bytes=(\d+)-(\d+)", headers)
            request = Request(method.decode(), unquote(path), int(wanted[2]) - int(wanted[1]) + 1 if wanted else 0)
            requests.append(request)
            if is_refused(request):
                client.sendall(b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
                while client.recv(1 << 20):
                    pass
                raise ConnectionAbortedError

    class Handler(BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as server:
                for end in (server, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                threading.Thread(target=_pump, args=(server, self.request), daemon=True).start()
                _pump(self.request, server, partial(note, self.request))

    class Server(ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 128

    with Server(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy.server_address[1], requests
        finally:
            proxy.shutdown()
