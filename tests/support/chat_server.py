"""A stand-in for an OpenAI-compatible server, for the faults that a real one does not make on request."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatServer(ThreadingHTTPServer):
    """`reply` takes a prompt, and returns an answer's text, or a status with its headers and its body."""

    def __init__(self, reply=lambda prompt: "1"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.requests, self.endpoint = reply, [], f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body | {"key": self.headers["Authorization"], "time": time.monotonic()})
        reply = (
            self.server.reply(body["messages"][-1]["content"]) if self.path == "/v1/chat/completions" else (404, {}, "")
        )
        if isinstance(reply, str):
            choice = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
            reply = 200, {}, json.dumps({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 2}})
        status, headers, content = reply
        self.send_response(status)
        for name, value in {"Content-Length": len(content.encode()), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content.encode())
