"""Asking SONA again for credits that are still owed."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from app.collection import sona

log = logging.getLogger("eyetoeye")


@asynccontextmanager
async def retrying_credits(app: FastAPI) -> AsyncIterator[None]:
    """Keep trying for owed credits for as long as the application runs."""

    async def keep_trying() -> None:
        while True:
            await asyncio.sleep(sona.FIRST_RETRY.total_seconds())
            try:
                await asyncio.to_thread(sona.grant_owed_credits, app.state.database, app.state.settings)
            except Exception:
                log.exception("SONA's credits could not be checked, and will be again in a minute")

    task = asyncio.create_task(keep_trying())
    try:
        yield
    finally:
        task.cancel()
