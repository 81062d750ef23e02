"""The settings and grants that capture needs of PostgreSQL, each with the statement that gives it."""

from __future__ import annotations

from collections.abc import Iterator

from qanat.connectors.cdc.log import Fault
from qanat.connectors.cdc.postgres.slot import Slot
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.data.table import TablePath
from qanat.model.errors import JobError

_OLDEST = 13
_SERVER = """
    SELECT current_setting('wal_level'), pg_is_in_recovery(), current_user,
        has_database_privilege(current_database(), 'CREATE'),
        current_setting('max_replication_slots')::int, (SELECT count(*) FROM pg_replication_slots),
        current_setting('max_wal_senders')::int"""
_TABLE = """
    SELECT c.oid, c.relpersistence = 'p', c.relreplident = 'f', pg_has_role(c.relowner, 'USAGE'),
        has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'), row_security_active(c.oid),
        c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid), current_user
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = %s AND c.relname = %s"""
_PARTITIONS = """
    SELECT relid::text FROM pg_partition_tree(%s::oid) JOIN pg_class ON oid = relid
    WHERE level > 0 AND isleaf AND relreplident <> 'f'"""
_DEFERRED_KEYS = """
    SELECT conname FROM pg_constraint c WHERE conrelid = %s AND condeferrable AND (
        contype = 'p' OR contype = 'u'
        AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.conrelid AND contype = 'p')
    )"""
_GENERATED = "SELECT attname FROM pg_attribute WHERE attrelid = %s AND attgenerated <> '' AND NOT attisdropped"
_PUBLICATION = """
    SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate, puballtables, pg_has_role(pubowner, 'USAGE')
    FROM pg_publication WHERE pubname = %s"""
_IS_FILTERED = """
    SELECT coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE pubname = %s AND prrelid = %s"""
_VIA_ROOT = "publish_via_partition_root = true"
_RESTART = "and restart the server"


def server_faults(session: PostgresSession, slot: Slot, publication: str) -> Iterator[Fault]:
    if session.connection.info.server_version < _OLDEST * 10_000:
        yield Fault(f"this server is older than PostgreSQL {_OLDEST}", "upgrade it")
        return
    [(level, is_standby, user, may_create, most_slots, slots, most_senders)] = session.query(_SERVER)
    state, user = slot.state(), session.quote(user)
    if is_standby:
        yield Fault("this server is a standby", "name the primary in the URL")
    if level != "logical":
        yield Fault(f"wal_level is {level}", f"ALTER SYSTEM SET wal_level = logical; {_RESTART}")
    if state is None and slots >= most_slots:
        cause = f"all {most_slots} replication slots are taken"
        yield Fault(cause, f"drop one, or ALTER SYSTEM SET max_replication_slots = {slots + 10}; {_RESTART}")
    if state and state.database != slot.database:
        yield Fault(f"the replication slot {slot.name} belongs to another database", "set another slot.name")
    if not most_senders:
        yield Fault("max_wal_senders is 0", f"ALTER SYSTEM SET max_wal_senders = 10; {_RESTART}")
    else:
        try:
            session.for_replication().close()
        except JobError as error:
            yield Fault(error.cause, f"ALTER ROLE {user} REPLICATION;")
    found = session.query(_PUBLICATION, [publication])
    if not found and not may_create:
        grant = f"GRANT CREATE ON DATABASE {session.quote(slot.database)} TO {user};"
        yield Fault(f"this account may not create the publication {publication}", f"{grant} or create it yourself")
    if found and not found[0][0]:
        fix = f"ALTER PUBLICATION {session.quote(publication)} SET (publish = 'insert, update, delete, truncate');"
        yield Fault(f"the publication {publication} leaves some kinds of change out", fix)


def table_faults(session: PostgresSession, slot: Slot, publication: str, path: TablePath) -> Iterator[Fault]:
    if not (found := session.query(_TABLE, [path.schema, path.name])):
        return
    [(oid, is_logged, is_full, is_own, may_read, hides_rows, has_children, user)] = found
    name, user, its_name = session.name_of(path), session.quote(user), session.quote(publication)
    if not may_read:
        grant = f"GRANT USAGE ON SCHEMA {session.quote(path.schema or '')} TO {user}; GRANT SELECT ON {name} TO {user};"
        yield Fault("this account may not read it", grant)
    if not is_logged:
        yield Fault("it is unlogged", f"ALTER TABLE {name} SET LOGGED;")
    if hides_rows:
        yield Fault("row security hides rows from its snapshot, and none from its log", f"ALTER ROLE {user} BYPASSRLS;")
    if has_children:
        yield Fault("other tables inherit from it, and their changes are logged under their names", "capture those")
    if lacking := [name] * (not is_full) + [each for (each,) in session.query(_PARTITIONS, [oid])]:
        fix = " ".join(f"ALTER TABLE {each} REPLICA IDENTITY FULL;" for each in lacking)
        yield Fault("its updates are logged without their old rows, and so without large values", fix)
    for (constraint,) in session.query(_DEFERRED_KEYS, [oid]):
        cause = f"its key {constraint} is deferrable, so two rows may have one key in the log"
        yield Fault(cause, "make that constraint anew, without DEFERRABLE")
    for (column,) in session.query(_GENERATED, [oid]):
        cause = f"its generated column {column} is not in the log, and is left out"
        yield Fault(cause, "let the target compute it", is_fatal=False)

    [(_, is_for_all, may_alter)] = session.query(_PUBLICATION, [publication]) or [(True, False, True)]
    if session.query(_IS_FILTERED, [publication, oid]) == [(True,)]:
        fix = f"ALTER PUBLICATION {its_name} DROP TABLE {name}; ALTER PUBLICATION {its_name} ADD TABLE {name};"
        yield Fault(f"the publication {publication} has only some of its rows or columns", fix)
    elif (is_for_all or not (is_own and may_alter)) and (path.schema, path.name) not in slot.published(publication):
        if is_for_all:
            fix = f"ALTER PUBLICATION {its_name} SET ({_VIA_ROOT});"
        elif slot.has(publication):
            fix = f"as its owner: ALTER PUBLICATION {its_name} ADD TABLE {name};"
        else:
            fix = f"as its owner: CREATE PUBLICATION {its_name} FOR TABLE {name} WITH ({_VIA_ROOT});"
        yield Fault(f"it is not in the publication {publication}, and this account cannot add it", fix)
