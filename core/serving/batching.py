"""Answers the single lists that are asked for in one turn of the event loop with one call to the model.

A call costs several times as much as a further user in it. Nobody waits for a batch to fill, and nothing is kept.
"""

import asyncio

from tastebridge.core.model import Model
from tastebridge.core.serving import replies
from tastebridge.core.serving.schemas import ListOptions


class Batcher:
    def __init__(self) -> None:
        self._open: dict[tuple[Model, int], dict[str, list[replies.Body] | None]] = {}

    async def items(self, model: Model, user: str, asked: ListOptions) -> list[replies.Body]:
        """`asked` must have no filters, since the batch is answered with one member's options."""
        batch = self._open.setdefault((model, asked.n), {})
        batch[user] = None
        try:
            await asyncio.sleep(0)
        finally:
            if self._open.get((model, asked.n)) is batch:
                del self._open[model, asked.n]
        # The first to wake answers for all.
        if batch[user] is None:
            batch.update(replies.items_by_user(model, list(batch), asked))
        return batch[user] or []
