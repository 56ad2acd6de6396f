"""Granting SONA's credit from the server, so that it does not depend on a participant following a link."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from xml.etree import ElementTree

import httpx2
import sqlalchemy as sa

from app.collection.recruiters import exit_for
from app.design.people import Recruitment
from app.settings import Settings
from app.store.connection import Database
from app.store.rows import first_row, read_rows, select_fields
from app.store.schema import now
from app.store.tables.participants import participants, recruits
from app.studies.study import select_studies, study_by_id

BROWSER_PATH = "/webstudy_credit.aspx"
SERVER_PATH = "/services/SonaAPI.svc/WebstudyCredit"
TIMEOUT_S = 5
FIRST_RETRY = timedelta(minutes=1)
GIVE_UP_AFTER = timedelta(days=7)


@dataclass
class OwedCredit:
    id: int
    study_id: int
    recruiter_id: str
    outcome: str
    ended_at: datetime
    credit_tried_at: datetime | None


# Only real participants have a row in `recruits`.
_OWED = (
    select_fields(OwedCredit, recruits, participants)
    .join(participants)
    .where(recruits.c.credited_at.is_(None), participants.c.ended_at.is_not(None), participants.c.impossible.is_(None))
)


def is_credit_link(recruitment: Recruitment, link: str) -> bool:
    return recruitment.platform == "sona" and link.partition("?")[0].endswith(BROWSER_PATH)


def server_side_url(link: str, settings: Settings) -> httpx2.URL | None:
    """Turn SONA's link for browsers into its link for servers. Give None for a site that the settings do not allow."""
    try:
        url = httpx2.URL(link)
    except httpx2.InvalidURL:
        return None
    site = f"{url.scheme}://{url.netloc.decode()}"
    is_allowed = any(fnmatchcase(site, pattern.strip()) for pattern in settings.sona_sites.split(","))
    return url.copy_with(path=SERVER_PATH) if is_allowed and url.path == BROWSER_PATH else None


def grant_credit(database: Database, settings: Settings, participant_id: int) -> bool:
    """Ask SONA for one person's credit if a try is due, and say whether they have it."""
    with database.read() as connection:
        owed = first_row(OwedCredit, connection.execute(_OWED.where(recruits.c.id == participant_id)))
    if owed:
        _try_if_due(database, settings, owed)
    with database.read() as connection:
        return connection.scalar(sa.select(recruits.c.credited_at).where(recruits.c.id == participant_id)) is not None


def grant_owed_credits(database: Database, settings: Settings) -> None:
    """Ask for every credit still owed, as of those who closed their tab at once or ended while SONA was down."""
    with database.read() as connection:
        on_sona = [each.id for each in select_studies(connection) if each.definition.recruitment.platform == "sona"]
        recent = _OWED.where(participants.c.study_id.in_(on_sona), participants.c.ended_at > now() - GIVE_UP_AFTER)
        everyone = read_rows(OwedCredit, connection.execute(recent))
    for owed in everyone:
        _try_if_due(database, settings, owed)


def _try_if_due(database: Database, settings: Settings, owed: OwedCredit) -> None:
    tried_at = owed.credit_tried_at
    # Each wait is as long as all the earlier ones together.
    if tried_at and now() - tried_at < max(FIRST_RETRY, tried_at - owed.ended_at):
        return
    with database.read() as connection:
        recruitment = study_by_id(connection, owed.study_id).definition.recruitment
    link = exit_for(recruitment, owed.outcome, owed.recruiter_id)["url"]
    if not is_credit_link(recruitment, link) or (url := server_side_url(link, settings)) is None:
        return

    theirs = recruits.update().where(recruits.c.id == owed.id)
    with database.write() as connection:
        # Of several processes that find this try due, one gets it.
        claim = theirs.where(recruits.c.credit_tried_at == tried_at).values(credit_tried_at=now())
        if not connection.execute(claim).rowcount:
            return
    # The person's page shows the problem, and must not show their id with it.
    problem = _ask(url).replace(owed.recruiter_id, "…")[:300]
    with database.write() as connection:
        connection.execute(theirs.values(credit_problem=problem or None, credited_at=None if problem else now()))


def _ask(url: httpx2.URL) -> str:
    """Give what went wrong, which is nothing if SONA granted the credit."""
    try:
        reply = ElementTree.fromstring(httpx2.get(url, timeout=TIMEOUT_S).content)
    except httpx2.HTTPError:
        return "SONA could not be reached."
    except ElementTree.ParseError:
        return "SONA's answer could not be read."
    if reply.findtext(".//{*}credit_status") == "G":
        return ""
    reasons = [text.strip() for errors in reply.iterfind(".//{*}Errors") for text in errors.itertext() if text.strip()]
    return f"SONA refused: {' '.join(reasons) or 'it gave no reason.'}"
