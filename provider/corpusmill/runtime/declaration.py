"""What a stage declares about itself. Airflow imports this when it parses a DAG, so it imports no data library."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from corpusmill.recipe.models import Recipe

POD_PREFIX = "container_"
"""Starts the name of a task that runs a container stage in a pod."""
ALL_SETTINGS = tuple(Recipe.model_fields)


class Scope(Enum):
    SHARD = "each shard alone, in mapped tasks"
    SHUFFLE = "all shards together, through partitioned files"
    WHOLE_SET = "the whole input or the whole data set"


@dataclass(frozen=True)
class Pin:
    """Something outside the recipe that a stage depends on, such as a model or a user's code.

    It is fetched once, at the start of a run. What `fetch` returns is stored with the plan and is part of its key.
    """

    name: str
    settings: tuple[str, ...]
    """The recipe's keys that `fetch` reads. It sees no others."""
    fetch: str
    """`module:function`, from the recipe and the work folder to a JSON value, which is None if nothing is needed."""
    check: str | None = None
    """`module:function` of the job and that value, which refuses now what would otherwise fail hours later."""


@dataclass(frozen=True)
class Stage:
    name: str
    """Also the id of its Airflow task."""
    description: str
    module: str = ""
    """Holds `run(job)`. It is imported only by the job that runs the stage."""
    scope: Scope = Scope.SHARD
    reads: tuple[str, ...] = ()
    """The kinds of manifest entries that it takes. With `Scope.SHARD`, its tasks are mapped over the first kind."""
    adds: tuple[str, ...] = ()
    per_shard: tuple[str, ...] = ()
    """Of a stage that is not mapped, the kinds that it adds one of for each shard, so a mapped task reads its share."""
    settings: tuple[str, ...] = ()
    """The recipe's keys that it reads, such as `language.keep`. It sees no others, so it cannot forget one."""
    pins: tuple[Pin, ...] = ()
    wanted: Callable[[Recipe], object] = lambda recipe: True
    """Asked for each source. The stage runs if any wants it, and then adds an entry for the others' shards too."""
    version: int = 1
    """Of its `run`. Its steps have their own versions, and the runner tracks those."""
    check: str | None = None
    """`module:function` of a job, for a mapped stage whose whole manifest has to be judged before the run goes on."""
    uses_gpus: bool = False
    pods: Callable[[Recipe], Sequence[str]] = lambda recipe: ()
    """The containers that do a part of its work in pods of their own, where the cluster is on Kubernetes."""
    reasons: Mapping[str, str] = field(default_factory=dict)
    """What its reasons for dropping a document mean, for the report and `explain`."""

    after: tuple[str, ...] = ()
    """The stages just before it. `linked` sets this and `mapped_over`."""
    mapped_over: str | None = None
    """The stage whose shards are divided among this one's tasks."""


def linked(stages: Sequence[Stage]) -> list[Stage]:
    """Each stage comes after those earlier in the list that add what it reads."""
    done: list[Stage] = []
    ancestors: dict[str, set[str]] = {}
    for stage in stages:
        feeding = [earlier.name for earlier in done if set(earlier.adds) & set(stage.reads)]
        indirect = set().union(*(ancestors[name] for name in feeding))
        ancestors[stage.name] = indirect | set(feeding)
        mapped_over = None
        if stage.scope is Scope.SHARD:
            # A later stage that adds the same kind replaces the entries one for one, and may be off in some runs.
            producer = next(earlier for earlier in done if stage.reads[0] in earlier.adds)
            mapped_over = producer.mapped_over or producer.name
        after = tuple(name for name in feeding if name not in indirect)
        done.append(replace(stage, after=after, mapped_over=mapped_over))
    return done


def upstream_of(stage: Stage, stages: Sequence[Stage]) -> list[Stage]:
    """All that it comes after, directly or not, in running order."""
    names = set(stage.after)
    for earlier in reversed(stages):
        if earlier.name in names:
            names.update(earlier.after)
    return [earlier for earlier in stages if earlier.name in names]
