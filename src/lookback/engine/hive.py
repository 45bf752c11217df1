"""A connection to the Thrift server, as dbt makes it from the same profile."""

from typing import Any

from lookback.engine.settings import Address


def connect(address: Address) -> Any:
    """The profile's other keys, such as `threads`, are for dbt alone."""
    from pyhive import hive

    profile = address.thrift
    login: dict[str, Any] = {
        key: profile.get(key) for key in ("host", "port", "auth", "kerberos_service_name", "password")
    }
    login["username"] = profile.get("user")
    if profile.get("use_ssl"):
        from dbt.adapters.spark.connections import build_ssl_transport

        login = {"thrift_transport": build_ssl_transport(**login)}
    return hive.connect(**login, configuration=address.server_side_parameters)
