"""The pools of this Airflow: their file, and the Variables that say where each run is."""

import json
from dataclasses import asdict
from pathlib import Path

from airflow.sdk import Variable, conf

from corpusmill.airflow.hooks.kubernetes import kubernetes_for
from corpusmill.clusters.kubernetes.annotations import Owner
from corpusmill.clusters.pool.ledger import Ledger, Placement
from corpusmill.clusters.pool.members import Members
from corpusmill.errors import ClusterError, UserError
from corpusmill.recipe.pool import Pool, PoolSettings, pool_for, read_pools

_PREFIX = "corpusmill.placement."


def listed_pools() -> dict[str, Pool]:
    file = conf.get("corpusmill", "pools_file", fallback="")
    return read_pools(Path(file).expanduser()) if file else {}


def members_of(name: str, settings: PoolSettings, owner: Owner) -> Members:
    if not (pools := listed_pools()):
        raise UserError("This Airflow has no pools of clusters. Name their file in [corpusmill] pools_file.")
    return Members(name, settings, pool_for(settings, pools), kubernetes_for, owner)


class LedgerInVariables(Ledger):
    """Not in XCom, which a retry or a clear erases."""

    def read(self, name: str) -> Placement | None:
        key = _PREFIX + name
        # `get` also answers None when Airflow's API fails, and the run would then be placed a second time.
        stored = Variable.get(key, None)
        if stored is None and key in Variable.keys(key) and (stored := Variable.get(key, None)) is None:
            raise ClusterError(f"Cannot read the Variable {key}")
        return None if stored is None else Placement(**json.loads(stored))

    def write(self, name: str, placement: Placement | None) -> None:
        if placement:
            Variable.set(_PREFIX + name, json.dumps(asdict(placement)), "A run's cluster. The teardown deletes this.")
        elif self.read(name):
            Variable.delete(_PREFIX + name)
