"""A user to forget, whose id is easy to find among a store's bytes."""

from pathlib import Path

ADA = "ada.lovelace@example.org"


def renamed(rows, old="u50"):
    return [tuple(ADA if cell == old else cell for cell in row) for row in rows]


def store_bytes():
    return (
        b"".join(path.read_bytes() for path in Path().glob("tastebridge.db*/**/*"))
        + Path("tastebridge.db").read_bytes()
    )
