"""A nursery for code whose callers expect plain exceptions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio


@asynccontextmanager
async def background() -> AsyncIterator[trio.Nursery]:
    """Its tasks are cancelled when the block ends, and a lone exception leaves it in no group."""
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
            nursery.cancel_scope.cancel()
        return
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        error = group.exceptions[0]
    raise error  # outside the handler, so that its traceback does not drag the group along


def first_in(error: BaseException) -> BaseException:
    """The error itself, or the first of a group however deeply it is nested."""
    return first_in(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
