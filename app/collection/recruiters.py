"""Recruiters as settings of one mechanism: which parameters come in, and where each outcome leads."""

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple, TypedDict
from urllib.parse import parse_qs, parse_qsl, quote, urlencode, urlsplit

from app.design.people import Recruitment
from app.studies.study import Study
from ml.errors import RefusedError

# No comma, quote or leading sign, so that an id is safe in a bonus list and in a spreadsheet.
ID_SHAPE = re.compile(r"\w[\w.@-]{0,99}")
PROLIFIC_SHAPE = re.compile(r"[0-9a-f]{24}", re.IGNORECASE)
# Prolific's Preview button sends a submission id such as 035orbpf1pk3. A real one that is cut short has no such letter.
PROLIFIC_PREVIEW_SHAPE = re.compile(r"(?=.*[g-z])[0-9a-z]{1,23}")
# Prolific's and Connect's ids. Shorter ones, such as SONA's, come back from a hash by trying every one.
UNGUESSABLE_SHAPE = re.compile(r"[0-9a-f]{24,}", re.IGNORECASE)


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


def person_query(recruitment: Recruitment, recruiter_id: str | None) -> str:
    """Give what a personal link adds to the study's path."""
    return f"?{urlencode({id_parameter(recruitment): recruiter_id})}" if recruiter_id else ""


def parameters_of(query: str) -> dict[str, str]:
    """Read the query of a link. Of a parameter that is given twice, the last value counts."""
    return dict(parse_qsl(query, keep_blank_values=True))


def read_arrival(study: Study, parameters: Mapping[str, str]) -> Arrival:
    recruitment = study.definition.recruitment
    platform, is_prolific = PLATFORMS[recruitment.platform], recruitment.platform == "prolific"
    if is_prolific and PROLIFIC_PREVIEW_SHAPE.fullmatch(parameters.get(platform.submission_parameter, "")):
        return Arrival(is_mock=True)
    shape = PROLIFIC_SHAPE if is_prolific else ID_SHAPE

    def whole(parameter: str) -> str | None:
        """Give None for an id that is missing, cut short, or a placeholder that the recruiter did not fill in."""
        value = parameters.get(parameter, "").strip()
        return value if shape.fullmatch(value) else None

    if recruitment.platform == "link" and not parameters.get(id_parameter(recruitment), "").strip():
        return Arrival()
    if (recruiter_id := whole(id_parameter(recruitment))) is None:
        raise RefusedError(study.definition.text.words.bad_link)
    return Arrival(
        recruiter_id, whole(platform.submission_parameter), recruiter_study_id=whole(platform.study_parameter)
    )


def id_hash(study: Study, recruiter_id: str) -> str:
    return hashlib.sha256(f"{study.name}:{recruiter_id.casefold()}".encode()).hexdigest()


class Exit(TypedDict):
    """The code to show and the link to offer. Either may be empty."""

    code: str
    url: str


def exit_for(recruitment: Recruitment, outcome: str, recruiter_id: str | None) -> Exit:
    exits = recruitment.exits
    defaults = {"criterion": exits.finished, "turned_away": exits.unsuitable}
    way_out: str = getattr(exits, outcome) or defaults.get(outcome, "")
    if "://" in way_out:
        url = way_out.replace("{id}", quote(recruiter_id or "", safe=""))
        return {"code": parse_qs(urlsplit(url).query).get("cc", [""])[0], "url": url}
    return {"code": way_out, "url": way_out and PLATFORMS[recruitment.platform].code_url.format(code=quote(way_out))}
