"""A participant needs no login: a secret that their browser made, sent in a header, stands for them."""

import re
from typing import Annotated

from fastapi import Depends, Request

from app.collection.messages import SECRET_HEADER
from app.errors import NotLoggedInError

SECRET_SHAPE = re.compile(r"[A-Za-z0-9_-]{32,64}")


async def sent_secret(request: Request) -> str:
    secret = request.headers.get(SECRET_HEADER, "")
    if not SECRET_SHAPE.fullmatch(secret):
        raise NotLoggedInError(f"The {SECRET_HEADER} header should hold the participant's secret.")
    return secret


Secret = Annotated[str, Depends(sent_secret)]
