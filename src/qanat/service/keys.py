"""Whether this process keeps the store's secrets encrypted."""

from __future__ import annotations

from qanat.model.errors import QanatError
from qanat.model.keys import HOW_TO_GET_ONE, MissingKey
from qanat.store.opening import Store
from qanat.store.sealing import seals_of


def key_warning(store: Store) -> QanatError | None:
    """Its cause and its fix are for the log and the console. None if all is well."""
    with store.database.reading() as connection:
        seals = seals_of(connection)
        try:
            if seals.ids_in_use() - seals.keys.keys():
                return seals.lack()
        except MissingKey as unreadable:
            return unreadable
        if seals.keys or store.database.is_embedded:  # That one gets a key when it first needs one.
            return None
    cause = "there is no key, so passwords in jobs and workflows are stored unencrypted"
    return QanatError(cause, fix=f"{HOW_TO_GET_ONE}; then run `qanat key rotate`")
