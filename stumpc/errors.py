"""The one exception that users are meant to see."""


class Error(ValueError):
    """Something that the user can put right. The message is one line that names the cause."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Error(complaint)
