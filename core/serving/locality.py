"""Whether only this machine can reach the server. If others can, it needs a token."""

import ipaddress

TOKEN_VARIABLE = "TASTEBRIDGE_TOKEN"


def is_loopback(host: str) -> bool:
    """No name is looked up, since its address could change."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
