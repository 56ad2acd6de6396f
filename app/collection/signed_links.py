"""Prolific's signed links, which show that Prolific itself sent a person to this study.

Prolific's token lasts a few minutes, which is less than reading a consent form can take. So the page exchanges it at
once for a ticket that this server signs. Nothing is stored about someone who has not consented.
"""

import logging
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import jwt
import sqlalchemy as sa

from app.collection.recruiters import id_parameter
from app.store.connection import Database
from app.store.schema import now
from app.store.tables.participants import signing_keys
from app.studies.study import Study

log = logging.getLogger("eyetoeye")

TOKEN_PARAMETER = "prolific_token"
TICKET_PARAMETER = "eyetoeye_ticket"
ISSUER = "https://www.prolific.com"
TICKET_LIFETIME = timedelta(hours=2)
CLOCK_LEEWAY = timedelta(seconds=30)
# Prolific asks for at least daily.
KEYS_LIFETIME = timedelta(hours=6)
KEYS_TIMEOUT_S = 5


def ticket_for(
    database: Database, study: Study, parameters: Mapping[str, str], *, site_url: str, keys_url: str
) -> str | None:
    """Give a ticket if the link holds a valid ticket or token. This may wait for Prolific, so hold no transaction."""
    if not study.definition.recruitment.signed_links:
        return None
    with database.read() as connection:
        secret = connection.execute(sa.select(signing_keys.c.secret).filter_by(purpose="tickets")).scalar_one()
    key = jwt.Key.load(secret, "HS256")
    ids = {
        "PROLIFIC_PID": parameters.get(id_parameter(study.definition.recruitment)),
        "STUDY_ID": parameters.get("STUDY_ID"),
        "SESSION_ID": parameters.get("SESSION_ID"),
    }
    try:
        if token := parameters.get(TOKEN_PARAMETER):
            claims = _prolific_claims(token, keys_url)
            _check_audience(claims["aud"], f"{site_url}/s/{study.name}")
            _check_ids(claims["prolific"], ids, id_parameter(study.definition.recruitment))
            return jwt.encode({"aud": study.name, "ids": ids, "exp": now() + TICKET_LIFETIME}, key, "HS256")
        if ticket := parameters.get(TICKET_PARAMETER):
            return ticket if jwt.decode(ticket, key, ["HS256"], audience=study.name)["ids"] == ids else None
    # PyJWT lets the last two through from a key server that drops the connection or does not answer in JSON.
    except (jwt.PyJWTError, OSError, ValueError) as error:
        log.warning("A signed link to %s was refused: %.200r", study.name, error)
    return None


@cache
def _key_client(keys_url: str) -> jwt.PyJWKClient:
    """Make the client that keeps Prolific's keys. It asks again for an unknown one at most twice a minute."""
    return jwt.PyJWKClient(
        keys_url, lifespan=KEYS_LIFETIME.total_seconds(), timeout=KEYS_TIMEOUT_S, headers={"User-Agent": "eyetoeye"}
    )


def _prolific_claims(token: str, keys_url: str) -> dict[str, Any]:
    return jwt.decode(
        token,
        _key_client(keys_url).get_signing_key_from_jwt(token),
        ["RS256"],
        issuer=ISSUER,
        leeway=CLOCK_LEEWAY,
        options={"require": ["exp", "aud", "prolific"], "verify_aud": False},
    )


def _check_audience(audience: str | list[str], study_url: str) -> None:
    """Refuse a token for another site. Prolific documents the audience as a domain; other clients find a URL there."""
    ours = urlsplit(study_url)
    for each in [audience] if isinstance(audience, str) else audience:
        theirs = urlsplit(each if "://" in each else f"//{each}")
        if theirs.hostname == ours.hostname and theirs.path.rstrip("/") in ("", ours.path):
            return
    raise jwt.InvalidAudienceError(f"It is for another address than {study_url}. Is EYETOEYE_PUBLIC_URL right?")


def _check_ids(signed: Mapping[str, str], in_link: Mapping[str, str | None], id_name: str) -> None:
    """Refuse a link unless its person's id is signed, under either name, and its other ids agree where signed."""
    expected = {**signed, "PROLIFIC_PID": signed.get("PROLIFIC_PID") or signed.get(id_name, "")}
    if any(expected.get(name, value) != value for name, value in in_link.items()):
        raise jwt.InvalidTokenError("Its ids are not those in the link")
