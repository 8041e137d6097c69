"""Giving the domains of a dataset's entry their tables of attributes, as options and `fit` name them."""

from collections.abc import Mapping
from typing import Any

from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.dataset import default_name
from tastebridge.core.data.reading import RatingsFile
from tastebridge.core.data.spec import as_list


def with_attributes(entry: Mapping[str, Any], items: object, users: object) -> dict[str, Any]:
    """`items` and `users` are each None, the target's table, or a list of pairs of a domain's name and its table."""
    given = [("item_attributes", *pair) for pair in _by_domain(items)]
    given += [("user_attributes", *pair) for pair in _by_domain(users)]
    if not given:
        return dict(entry)
    if entry.get("data"):
        return _with_tables_of_data(entry, given)
    (first, *parts), sources = as_list(entry["target"]), as_list(entry.get("source", ()))
    domains = [_settings(domain) for domain in (first, *sources)]
    places = {default_name(place): place for place in range(len(domains))}
    places |= {domain["name"]: place for place, domain in enumerate(domains) if domain.get("name")}
    for key, name, table in given:
        if name is not None and name not in places:
            raise TastebridgeError(f"{key}: {unknown('domain', name, places)}")
        domain = domains[0 if name is None else places[name]]
        domain[key] = _joined(key, table, domain.get(key))
    return {**entry, "target": [domains[0], *parts], "source": domains[1:]}


def _with_tables_of_data(entry: Mapping[str, Any], given: list[tuple[str, str | None, object]]) -> dict[str, Any]:
    """A table without a domain's name serves every domain."""
    files = [*map(_settings, entry["data"])]
    domains = {name: dict(tables) for name, tables in entry.get("domains", {}).items()}
    for key, name, table in given:
        for settings in files if name is None else [domains.setdefault(name, {})]:
            settings[key] = _joined(key, table, settings.get(key))
    return {**entry, "data": files, "domains": domains}


def _by_domain(given: object) -> list[tuple[str | None, object]]:
    # A list of tuples has no header, so it cannot be a table of attributes.
    if isinstance(given, list) and all(isinstance(pair, tuple) and len(pair) == 2 for pair in given):
        return given
    return [] if given is None else [(None, given)]


def _settings(domain: object) -> dict[str, Any]:
    if isinstance(domain, str):
        return {"path": domain}
    if isinstance(domain, dict) and not domain.keys().isdisjoint({"path", "data"}):
        return dict(domain)
    file = validate(RatingsFile, domain)
    return {key: getattr(file, key) for key in file.model_fields_set}


def _joined(key: str, table: object, settings: object) -> object:
    """An option gives the path, and `--set` may have given that file's settings."""
    if settings is None:
        return table
    if isinstance(table, str) and isinstance(settings, dict) and settings.keys().isdisjoint({"path", "data"}):
        return {"path": table, **settings}
    raise TastebridgeError(f"a domain is given {key} twice; join the tables into one")
