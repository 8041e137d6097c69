"""The server's tokens, and whether only this machine can reach it. If others can, it needs a token."""

import ipaddress
import os

from tastebridge.core.base.errors import TastebridgeError

TOKEN_VARIABLE = "TASTEBRIDGE_TOKEN"
WRITE_TOKEN_VARIABLE = "TASTEBRIDGE_WRITE_TOKEN"


def read_tokens() -> tuple[str | None, str | None]:
    """The token for reading, and the one for writing."""
    token = _read_token(TOKEN_VARIABLE, "serve this machine alone")
    write_token = _read_token(WRITE_TOKEN_VARIABLE, "take no writes")
    if token is not None and token == write_token:
        raise TastebridgeError(f"{WRITE_TOKEN_VARIABLE} must differ from {TOKEN_VARIABLE}, or every reader could write")
    return token, write_token


def _read_token(variable: str, without_it: str) -> str | None:
    if variable not in os.environ:
        return None
    # An empty one is most often a secret that failed to arrive, so it must not mean "no authentication".
    if not (token := os.environ[variable].strip()):
        raise TastebridgeError(f"{variable} is empty: set it to a secret, or unset it to {without_it}")
    if not (token.isascii() and token.isprintable()):
        raise TastebridgeError(f"{variable} must be printable ASCII, as it travels in a header")
    return token


def is_loopback(host: str) -> bool:
    """No name is looked up, since its address could change."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
