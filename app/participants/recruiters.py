"""Recruiters as settings of one mechanism: which parameters come in, and where each outcome leads."""

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qs, quote, urlsplit

from app.participants.definition import Recruitment
from app.studies.study import Study
from ml.errors import RefusedError

# No comma, quote or leading sign, so that an id is safe in a bonus list and in a spreadsheet.
ID_SHAPE = re.compile(r"\w[\w.@-]{0,99}")
PROLIFIC_SHAPE = re.compile(r"[0-9a-f]{24}", re.IGNORECASE)


class Platform(NamedTuple):
    label: str
    id_parameter: str
    submission_parameter: str = ""
    # What to add to the study's link. {id} is the name of the id's parameter.
    query: str = ""
    # Where a completion code leads.
    code_url: str = ""
    study_parameter: str = ""


PLATFORMS = {
    "link": Platform("Anonymous link", "participant"),
    "prolific": Platform(
        "Prolific",
        "PROLIFIC_PID",
        "SESSION_ID",
        "?{id}={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}",
        "https://app.prolific.com/submissions/complete?cc={code}",
        "STUDY_ID",
    ),
    "sona": Platform("SONA", "id", query="?{id}=%SURVEY_CODE%"),
    # Connect adds its parameters to the link by itself.
    "connect": Platform("CloudResearch Connect", "participantId", "assignmentId", study_parameter="projectId"),
}


class Arrival(NamedTuple):
    recruiter_id: str | None = None
    submission_id: str | None = None
    # Sent by Prolific's own Preview button.
    is_mock: bool = False
    recruiter_study_id: str | None = None


def id_parameter(recruitment: Recruitment) -> str:
    return recruitment.id_parameter or PLATFORMS[recruitment.platform].id_parameter


def entry_path(study: Study) -> str:
    recruitment = study.definition.recruitment
    query = PLATFORMS[recruitment.platform].query.replace("{id}", id_parameter(recruitment))
    return f"/s/{study.name}{query}"


def read_arrival(study: Study, parameters: Mapping[str, str]) -> Arrival:
    recruitment = study.definition.recruitment
    recruiter_id = parameters.get(id_parameter(recruitment), "").strip()
    if not recruiter_id and recruitment.platform == "link":
        return Arrival()
    # This also refuses a placeholder that the recruiter did not fill in.
    if not ID_SHAPE.fullmatch(recruiter_id):
        raise RefusedError(study.definition.text.words.bad_link)
    submission = parameters.get(PLATFORMS[recruitment.platform].submission_parameter, "")
    submission_id = submission if ID_SHAPE.fullmatch(submission) else None
    is_mock = recruitment.platform == "prolific" and not all(
        PROLIFIC_SHAPE.fullmatch(each) for each in (recruiter_id, submission_id) if each
    )
    sent_by = parameters.get(PLATFORMS[recruitment.platform].study_parameter, "")
    return Arrival(recruiter_id, submission_id, is_mock, sent_by if ID_SHAPE.fullmatch(sent_by) else None)


def id_hash(study: Study, recruiter_id: str) -> str:
    return hashlib.sha256(f"{study.name}:{recruiter_id.casefold()}".encode()).hexdigest()


def exit_for(recruitment: Recruitment, outcome: str, recruiter_id: str | None) -> dict[str, str]:
    """The code to show and the link to offer. Either may be empty."""
    exits = recruitment.exits
    way_out: str = getattr(exits, outcome) or (exits.finished if outcome == "criterion" else "")
    if "://" in way_out:
        url = way_out.replace("{id}", quote(recruiter_id or "", safe=""))
        return {"code": parse_qs(urlsplit(url).query).get("cc", [""])[0], "url": url}
    return {"code": way_out, "url": way_out and PLATFORMS[recruitment.platform].code_url.format(code=quote(way_out))}
