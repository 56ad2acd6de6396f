"""Refusals that have an HTTP status of their own. A plain RefusedError is a 422."""

from pydantic import ValidationError

from ml.errors import RefusedError


class NotLoggedInError(RefusedError):
    status = 401


class ForbiddenError(RefusedError):
    status = 403


class NotFoundError(RefusedError):
    status = 404


class ConflictError(RefusedError):
    status = 409


class TooManyError(RefusedError):
    status = 429


class WorkFailedError(RefusedError):
    status = 500


class UnavailableError(RefusedError):
    status = 503


def field_problems(error: ValidationError) -> list[str]:
    """One line a problem, led by the field's name as it is written in the file: `protocol.exposure_ms: ...`."""
    lines = []
    for problem in error.errors():
        field = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
        unknown = problem["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        message = "There is no such setting" if unknown else problem["msg"].removeprefix("Value error, ")
        lines.append(f"{field.removeprefix('.')}: {message}" if field else message)
    return lines
