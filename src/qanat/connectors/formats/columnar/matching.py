"""Which of a file's columns, or of a row's fields, is which of ours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence


def places_of(names: Sequence[str], in_file: Sequence[str], by_position: Collection[str] = ()) -> list[int | None]:
    """The place of each name: that of the same name, else of the only one in another letter case.

    Failing both, a name in `by_position` takes its own position, if nothing else has.
    """
    exact = {name: place for place, name in enumerate(in_file)}
    places = [exact.get(name) for name in names]
    free = set(range(len(in_file))).difference(places)
    alike = defaultdict(list)
    for place in free:
        alike[in_file[place].lower()].append(place)
    for index, name in enumerate(names):
        if places[index] is None and len(alike[name.lower()]) == 1:
            places[index] = alike.pop(name.lower())[0]
    free.difference_update(places)
    return [
        index if place is None and index in free and name in by_position else place
        for index, (name, place) in enumerate(zip(names, places, strict=True))
    ]
