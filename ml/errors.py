class RefusedError(Exception):
    """Something that the user can put right. The message names the cause and is shown as it is, with no traceback."""


class BrokenPackageError(RefusedError):
    """An installed package cannot be used. It is the server's fault, so a browser keeps its trials and tries again."""

    status = 503
