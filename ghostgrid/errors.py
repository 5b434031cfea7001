"""The one exception that users meet, and the wording of its most common message."""

from collections.abc import Collection
from difflib import get_close_matches


class GhostgridError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class UndefinedError(GhostgridError):
    """A built-in relation has no meaning at these parameters, so no galaxy population has them."""


def unknown_name(kind: str, name: object, valid: Collection[str]) -> GhostgridError:
    """The error for a name that is not among `valid`, with the nearest one that is."""
    by_lower_case = {option.lower(): option for option in valid}
    wanted = str(name).lower()
    unprefixed = [option for option in by_lower_case if option.endswith(f"_{wanted}")]
    nearest = (
        unprefixed if len(unprefixed) == 1 else get_close_matches(wanted, by_lower_case, n=1, cutoff=0.4)
    )
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return GhostgridError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(valid) or '(none)'}.")
