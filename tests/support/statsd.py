"""Receives Airflow's metrics."""

import socketserver
import threading
from collections import defaultdict
from contextlib import contextmanager


@contextmanager
def statsd_server():
    """Airflow's settings for it, and the values that have come under each name."""
    metrics = defaultdict(list)

    class Handler(socketserver.DatagramRequestHandler):
        def handle(self):
            for line in self.rfile.read().decode().splitlines():
                name, _, value = line.removeprefix("airflow.").rpartition(":")
                metrics[name].append(float(value.partition("|")[0]))

    with socketserver.UDPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"ON": "True", "HOST": "127.0.0.1", "PORT": str(server.server_address[1])}
        yield {f"AIRFLOW__METRICS__STATSD_{name}": value for name, value in settings.items()}, metrics
        server.shutdown()
