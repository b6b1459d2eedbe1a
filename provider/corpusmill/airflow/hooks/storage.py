"""An S3 connection, as the variables that a cluster's processes read."""

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException

from corpusmill.errors import UserError


def storage_variables(conn_id: str) -> dict[str, str]:
    """The fields are those of the Amazon provider's connections, which need not be installed."""
    try:
        connection = BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        raise UserError(f"cluster.storage.conn_id: there is no connection {conn_id!r}") from None
    extra = connection.extra_dejson
    if unusable := [field for field in ("role_arn", "profile_name", "keyfile_dict", "key_path") if extra.get(field)]:
        raise UserError(
            f"The connection {conn_id} has {unusable[0]}, but only S3 keys can be passed to a cluster. "
            "Give the cluster an identity of its own."
        )
    given = {
        "AWS_ACCESS_KEY_ID": connection.login or extra.get("aws_access_key_id"),
        "AWS_SECRET_ACCESS_KEY": connection.password or extra.get("aws_secret_access_key"),
        "AWS_ENDPOINT_URL_S3": extra.get("endpoint_url"),
        "AWS_REGION": extra.get("region_name"),
    }
    variables = {name: str(value) for name, value in given.items() if value}
    if "AWS_ACCESS_KEY_ID" in variables:
        # Also when empty, since a token that the cluster inherits would not go with these keys.
        variables["AWS_SESSION_TOKEN"] = str(extra.get("aws_session_token") or "")
    return variables
