"""Operators for a Fluid cache of its own. A cluster with a `cache` section gets one without them."""

from collections.abc import Mapping, Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context
from pydantic import ValidationError

from corpusmill.airflow.failures import without_retry_for_user_errors
from corpusmill.airflow.hooks.kubernetes import kubernetes_for
from corpusmill.clusters.kubernetes.fluid.cache import FluidCache, delete_cache
from corpusmill.errors import UserError
from corpusmill.recipe.fluid import Fluid
from corpusmill.recipe.section import explain


class FluidTask(BaseOperator):
    """How the operators and the sensor are told which cache is meant."""

    template_fields: Sequence[str] = ("name", "namespace", "kubernetes_conn_id")

    def __init__(
        self, *, name: str, namespace: str | None = None, kubernetes_conn_id: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.name = name
        self.namespace = namespace
        self.kubernetes_conn_id = kubernetes_conn_id


class CreateFluidCacheOperator(FluidTask):
    """Creates a Dataset and its runtime unless they are there, starts a new DataLoad, and returns the claim's name.

    :param name: of all three. Templated.
    :param fluid: a recipe's ``cluster.cache.fluid`` section.
    :param data: the sources' paths to prefetch; by default all. Templated.
    :param namespace: by default the connection's. Templated.
    :param kubernetes_conn_id: by default ``kubernetes_default``. Templated.
    """

    template_fields: Sequence[str] = (*FluidTask.template_fields, "data")

    def __init__(self, *, fluid: Mapping[str, Any], data: str | Sequence[str] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        try:
            self.fluid = Fluid.model_validate(fluid).model_dump(mode="json")
        except ValidationError as error:
            raise UserError(explain(error)) from None
        self.data = data

    @without_retry_for_user_errors
    def execute(self, context: Context) -> str:
        cache = FluidCache(kubernetes_for(self.kubernetes_conn_id, self.namespace), self.name, Fluid(**self.fluid))
        cache.forget_prefetch()
        cache.create({}, [self.data] if isinstance(self.data, str) else self.data)
        return cache.dataset.name


class DeleteFluidCacheOperator(FluidTask):
    """Deletes what :class:`CreateFluidCacheOperator` has created under that name. Delete the pods that use it first.

    :param name: templated.
    :param namespace: by default the connection's. Templated.
    :param kubernetes_conn_id: by default ``kubernetes_default``. Templated.
    """

    @without_retry_for_user_errors
    def execute(self, context: Context) -> None:
        delete_cache(kubernetes_for(self.kubernetes_conn_id, self.namespace), self.name)
