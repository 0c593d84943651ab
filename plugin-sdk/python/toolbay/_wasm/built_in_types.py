"""Changes a method of a type that is written in C, such as `datetime`."""

import gc
import sys
from typing import Any

IS_IMMUTABLE = 1 << 8

replaced: list[Any] = []


def set_member(owner: Any, name: str, value: Any) -> None:
    """Like `setattr`, which such a type refuses. The collector gives out the dict behind its `vars`.

    A subclass would not do, since zoneinfo, sqlite3 and pickle make instances of the type itself.
    """
    if not isinstance(owner, type) or not owner.__flags__ & IS_IMMUTABLE:
        setattr(owner, name, value)
        return
    [members] = gc.get_referents(vars(owner))
    # Code that has already run may still point to the old method, with no reference of its own.
    replaced.append(members.get(name))
    members[name] = value
    # The interpreter remembers where it found each method.
    sys._clear_internal_caches()  # type: ignore[attr-defined,unused-ignore]
