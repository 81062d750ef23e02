"""Verifying in this process, as the command does."""

import json

from qanat.jobfile.reading import read_job
from qanat.plan.planner import plan_job
from qanat.service.verifying import verify_plan
from tests.support.api import job


class Verifier:
    def __init__(self, folder):
        self._path = folder / "job.json"

    def plan(self, source, sink, *transforms, **env):
        self._path.write_text(json.dumps(job(source, sink, **env) | {"transform": transforms}))
        return plan_job(read_job(self._path, {}))

    def all(self, source, sink, *transforms, tables=(), repairs=False, deletes_extra=False, **env):
        plan = self.plan(source, sink, *transforms, **env)
        return verify_plan(plan, tables, repairs=repairs, deletes_extra=deletes_extra)

    def __call__(self, *blocks, **options):
        [verdict] = self.all(*blocks, **options)
        return verdict


def table_of(database, table="t", **options):
    return database.options(plugin_name="Jdbc", table_path=database.table_path(table)) | options


def counts(verdict):
    return {str(fault): count for fault, count in verdict.counts.items() if count}


def firsts(verdict):
    return [(str(each.fault), *each.key.values(), *each.columns) for each in verdict.first]
