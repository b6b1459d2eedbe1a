"""Passes requests on to the API server, and spoils every other one."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle


@contextmanager
def flaky_proxy(http):
    """Yields its address and the faults so far. A dropped request has had its effect."""
    turns, faults = cycle([429, "dropped", None, 503, None, None]), []

    class Handler(BaseHTTPRequestHandler):
        def answer(self, status, content=b"", content_type="text/plain"):
            self.send_response(status)
            self.send_header("content-type", content_type)
            self.end_headers()
            self.wfile.write(content)

        def forward(self):
            body, fault = self.rfile.read(int(self.headers.get("content-length", 0))), next(turns)
            faults.append(fault)
            if isinstance(fault, int):
                return self.answer(fault)
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            response = http.request(self.command, self.path, content=body, headers=headers)
            return fault or self.answer(
                response.status_code, response.content, response.headers.get("content-type", "")
            )

        do_GET = do_POST = do_PATCH = do_DELETE = forward

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", faults
        finally:
            server.shutdown()
