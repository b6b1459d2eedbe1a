"""A connection's password, for `cluster.env_from_connections`."""

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException

from corpusmill.errors import UserError


def password_of(conn_id: str) -> str:
    try:
        password = BaseHook.get_connection(conn_id).password
    except AirflowNotFoundException:
        raise UserError(f"cluster.env_from_connections: there is no connection {conn_id!r}") from None
    if not password:
        raise UserError(f"cluster.env_from_connections: the connection {conn_id} has no password")
    return password
