"""A pool: the clusters that a platform team lists once, and the `cluster` section that asks for a place in it."""

from pathlib import Path
from typing import Literal

from pydantic import Field, RootModel, ValidationError

from corpusmill.errors import UserError
from corpusmill.recipe.cluster import Seconds
from corpusmill.recipe.kuberay import Group, KubeRaySettings, RaySettings, Site
from corpusmill.recipe.kubernetes_values import LabelKey, LabelValue, Name, QueueName
from corpusmill.recipe.section import Section, Several, explain, unknown
from corpusmill.recipe.yaml_files import read_yaml


class Team(Section):
    namespace: Name = Field(description="The namespace for the team's runs.")
    queue: QueueName | None = Field(default=None, description="The team's queue.")


class Member(Site):
    conn_id: str = Field(description="Its `kubernetes` connection.")
    region: str | None = Field(default=None, description="A name that recipes can list in `regions`.")
    cost: float = Field(
        default=0, ge=0, description="In any unit. Of two clusters that are otherwise as good, the cheaper is chosen."
    )
    gpus: dict[str, dict[LabelKey, LabelValue]] = Field(
        default_factory=dict, description="For each kind of GPU, the labels of the nodes that have it."
    )
    near: Several[str] = Field(default=(), description="The folders or buckets that it reads cheaply.")
    teams: dict[str, Team] = Field(min_length=1, description="The teams that may use it. Any recipe may name any team.")


class PoolSettings(RaySettings):
    kind: Literal["pool"] = Field(
        default="pool", description="A RayCluster for each run, on whichever cluster of a [pool](pools.md) has room."
    )
    pool: str = Field(description="A pool's name in the pools' file.")
    team: str = Field(description="A team's name in that pool.")
    regions: Several[str] = Field(default=(), description="Where the run may go. By default, anywhere.")
    move_after: Seconds = Field(
        default=900,
        description="How long the gang waits in one queue before it may move. At most half of `queue_timeout` is used.",
    )

    def why_not(self, member: Member) -> str | None:
        """Why a cluster is out of the question, whatever its state."""
        if self.team not in member.teams:
            return f"the team {self.team} has no namespace there"
        if self.regions and member.region not in self.regions:
            return f"its region is {member.region or 'not given'}"
        lacking = {group.gpu_kind for group in (self.head, *self.workers) if group.gpu_kind} - set(member.gpus)
        return f"it has no GPUs of the kind {min(lacking)}" if lacking else None

    def at(self, member: Member) -> KubeRaySettings:
        def pinned(group: Group) -> Group:
            selector = group.node_selector | member.gpus.get(group.gpu_kind or "", {})
            return group.model_copy(update={"node_selector": selector, "gpu_kind": None})

        own = {name: getattr(self, name) for name in RaySettings.model_fields if name != "kind"}
        own |= {"head": pinned(self.head), "workers": tuple(map(pinned, self.workers))}
        theirs = {name: getattr(member, name) for name in Site.model_fields} | member.teams[self.team].model_dump()
        return KubeRaySettings.model_construct(**own, **theirs)


Pool = dict[str, Member]


def read_pools(file: Path) -> dict[str, Pool]:
    try:
        return RootModel[dict[str, Pool]].model_validate(read_yaml(file, "the pools' file")).root
    except ValidationError as error:
        raise UserError(f"{file}: {explain(error)}") from None


def pool_for(settings: PoolSettings, pools: dict[str, Pool]) -> Pool:
    if settings.pool not in pools:
        raise UserError("cluster.pool: " + unknown("pool", settings.pool, pools))
    teams = sorted({team for member in pools[settings.pool].values() for team in member.teams})
    if settings.team not in teams:
        raise UserError("cluster.team: " + unknown("team", settings.team, teams))
    return pools[settings.pool]
