"""REPLACE_DATA for folders. Kills are in tests/exactly_once/test_replacing.py."""

import os
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from qanat.connectors.contract import Standing
from qanat.model.errors import Fenced, JobError
from tests.connectors.file.sink.helpers import FIXED, PEOPLE, batch_of, everything_in, ids_in, local, people, table_of
from tests.support import direct

PETS = table_of("pets", id="bigint", city="string")


def loaded(folder, *batches, tables=(PEOPLE,), **options):
    """A run that has only its finish left."""
    sink, own = direct.sink_of(local(folder, data_save_mode="REPLACE_DATA") | options), direct.fence()
    state = sink.prepare(tables, False, own).state
    with closing(sink.open(tables, state, own)) as writer:
        for batch in batches:
            writer.write(batch)
        writer.publish(writer.stage(1))
        writer.sweep()
    return lambda complete=tables, **fence: sink.finish(complete, state, {}, replace(own, **fence))


@pytest.mark.parametrize("naming", [{}, FIXED, {"partition_by": ["city"]}])
def test_old_files_stay_until_the_finish_and_a_second_finish_changes_nothing(folder, naming):
    def refuse():
        raise Fenced("replaced")

    direct.write(local(folder, **naming), [PEOPLE], [people(1)])
    finish = loaded(folder, people(2, 3), **naming)
    with pytest.raises(Fenced):
        finish(confirm=refuse)
    assert (ids_in(folder), len(list(folder.rglob("*.json")))) == ([1], 1)

    finish()
    finish()

    assert ids_in(folder) == [2, 3]
    assert not any(name.startswith(".") for name in everything_in(folder))


def test_new_files_that_have_gone_are_an_error_and_the_old_stay(folder):
    direct.write(local(folder), [PEOPLE], [people(1)])
    finish = loaded(folder, people(2))
    shutil.rmtree(folder / ".qanat-new")

    with pytest.raises(JobError, match="is gone"):
        finish()
    assert ids_in(folder) == [1]


def test_only_the_folders_of_chosen_and_complete_tables_are_replaced(folder):
    each_its_own, appending = folder / "${table_name}", {"data_save_mode": "APPEND_DATA"}
    direct.write(local(each_its_own), [PEOPLE, PETS], [people(1), batch_of([(2, "")], PETS)])
    batches, chosen = [people(3), batch_of([(4, "")], PETS)], [replace(PEOPLE, replaces_target=True), PETS]

    loaded(each_its_own, *batches, tables=[PEOPLE, PETS])([PETS])
    assert ids_in(folder) == [1, 4]
    loaded(each_its_own, *batches, tables=chosen, **appending)()
    assert (ids_in(folder), len(everything_in(folder))) == ([3, 4, 4], 5)
    with pytest.raises(JobError, match=r"would lose those of shop\.pets"):
        loaded(folder, tables=chosen, **appending)


def test_a_run_first_deletes_what_idle_runs_have_left_and_spares_live_ones(folder):
    loaded(folder, people(1))
    for path in folder.rglob("*"):
        os.utime(path, (0, 0))
    finish_live = loaded(folder, people(2))
    assert len(list((folder / ".qanat-new").iterdir())) == 1

    loaded(folder, people(3))()
    finish_live()

    assert (ids_in(folder), len(everything_in(folder))) == ([2], 1)


def test_a_missing_folder_has_no_rows_and_does_not_start_afresh(folder):
    def standing(**options):
        return direct.sink_of(local(folder, **options)).standings([PEOPLE])[PEOPLE.id]

    assert (standing(), folder.exists()) == (Standing(has_rows=False), False)
    direct.write(local(folder), [PEOPLE], [people(1)])
    assert standing(data_save_mode="REPLACE_DATA") == Standing(starts_afresh=True, is_replaced=True, has_rows=True)
