"""What a Ray pod of the image `RAYLESS_IMAGE` runs: an agent's port, and on the head a stand-in for the Jobs API."""

import socket
import sys
from contextlib import ExitStack

from corpusmill.clusters.jobs_api import DASHBOARD_PORT

AGENT_PORT = 52365


def main(role):
    with ExitStack() as serving:
        if role == "head":
            from tests.support.fake_ray import fake_ray

            serving.enter_context(fake_ray(("0.0.0.0", DASHBOARD_PORT))).runs_commands = True
        agent = socket.create_server(("0.0.0.0", AGENT_PORT))
        while True:
            agent.accept()[0].close()


if __name__ == "__main__":
    main(sys.argv[1])
