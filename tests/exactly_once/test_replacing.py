"""W4: whatever is killed and when, readers see all the old rows or all the new, and a resume keeps what was loaded."""

import pytest

from tests.connectors.jdbc.test_replacing import shadows_in
from tests.exactly_once import test_files
from tests.exactly_once.rig import ROWS, contents, create_target, in_soak, numbered
from tests.exactly_once.test_files import OLD_ROWS, kill_at_each, shown_in, sink_into

NEW_ROWS = numbered(ROWS)
# A step, the checkpoint at which to stop there, what readers see at that moment, and the rows in each shadow.
STEPS = [
    ("before the save modes", 0, OLD_ROWS, []),
    ("after the save modes", 0, OLD_ROWS, [0]),
    ("before the commit", 3, OLD_ROWS, [200]),
    ("after the commit", 7, OLD_ROWS, [700]),
    ("before finish", 0, OLD_ROWS, [ROWS]),
    ("within the swap", 0, OLD_ROWS, [ROWS]),
    ("before the shadow is dropped", 0, NEW_ROWS, [ROWS]),
    ("after finish", 0, NEW_ROWS, []),
]


@pytest.mark.parametrize(
    ("database", "victim"),
    [
        ("postgres", "engine"),
        ("mysql", "attempt"),
        *(in_soak(kind, "attempt") for kind in ("postgres", "mariadb", "sqlite")),
        *(in_soak(kind, "engine") for kind in ("mysql", "mariadb", "sqlite")),
    ],
    indirect=["database"],
)
def test_a_kill_at_each_step_of_replacing_a_table_leaves_exactly_the_new_rows(rig, database, victim):
    create_target(database).insert("copied", OLD_ROWS)
    rig.aim_at(database, {"job.retry.times": 0}, data_save_mode="REPLACE_DATA")

    def look():
        return [contents(database), [len(contents(database, name)) for name in shadows_in(database)]]

    rig.assert_finishes(kill_at_each(STEPS, rig, victim, look), database)
    assert shadows_in(database) == []


@pytest.mark.parametrize(
    ("kind", "victim"),
    [("local", "attempt"), in_soak("local", "engine"), *(in_soak(kind, "attempt") for kind in ("s3", "sftp", "ftp"))],
)
def test_a_kill_at_each_step_of_replacing_files_leaves_exactly_the_new_rows(rig, new_folder, kind, victim):
    folder = new_folder(kind)
    folder.put("old.json", b'{"id": -1, "note": "old"}\n')
    rig.write_job([sink_into(folder, data_save_mode="REPLACE_DATA")], {"job.retry.times": 0})
    steps = [
        ("after staging", 3, True, 0),
        ("after one file is published", 7, True, 0),
        ("after the swap is planned", 0, True, 0),
        ("after one file is swapped in", 0, True, 60),
        ("after the files' finish", 0, False, ROWS),
    ]

    def look():
        shown = shown_in(folder)
        return [OLD_ROWS[0] in shown, len(shown) - shown.count(OLD_ROWS[0])]

    test_files.assert_finishes(kill_at_each(steps, rig, victim, look), folder)
