"""Answers the single lists that are asked for in one turn of the event loop with one call to the model.

A call costs several times as much as a further user in it. Nobody waits for a batch to fill, and nothing is kept.
"""

import asyncio

from tastebridge.core.model import Model
from tastebridge.core.serving import replies
from tastebridge.core.serving.messages import ListOptions

_Waiting = list[tuple[str, asyncio.Future[list[replies.Body]]]]


class Batcher:
    def __init__(self) -> None:
        self._batches: dict[tuple[Model, int], _Waiting] = {}

    def items(self, model: Model, user: str, asked: ListOptions) -> asyncio.Future[list[replies.Body]]:
        """`asked` must have no filters, since the batch is answered with its first member's options."""
        loop, key = asyncio.get_running_loop(), (model, asked.n)
        if key not in self._batches:
            self._batches[key] = []
            loop.call_soon(self._answer, model, asked)
        answer = loop.create_future()
        self._batches[key].append((user, answer))
        return answer

    def _answer(self, model: Model, asked: ListOptions) -> None:
        waiting = [(user, answer) for user, answer in self._batches.pop((model, asked.n)) if not answer.cancelled()]
        try:
            found = replies.items_by_user(model, [user for user, _ in waiting], asked)
        except Exception as error:
            for _, answer in waiting:
                answer.set_exception(error)
        else:
            for user, answer in waiting:
                answer.set_result(found[user])
