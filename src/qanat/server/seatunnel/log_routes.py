"""The routes to jobs' logs. `/logs` answers for every node, and `/log` for this one."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from html import escape
from http.client import HTTPResponse
from itertools import chain, islice
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BeforeValidator
from typing_extensions import TypedDict

from qanat.model.records import MAX_JOB_ID, MIN_JOB_ID, Run, Worker
from qanat.server import logs
from qanat.server.calling import Desk, TheDesk
from qanat.server.replies import Refusal, Reply
from qanat.server.seatunnel.arguments import DETAIL_HEADER, Arguments
from qanat.server.seatunnel.shapes import text_forms
from qanat.server.streaming import Streamed, json_array, reading
from qanat.service.logs.own import logged_runs, own_lines
from qanat.service.logs.peers import Peers
from qanat.service.logs.port import RUNS
from qanat.service.node import Node

router = APIRouter()

_NAMES_AT_ONCE = 500
_LOG_NAME = re.compile(r"job-(-?[0-9]{1,19})\.log")
_NOT_SNIFFED = {"X-Content-Type-Options": "nosniff"}
"""A log holds rows, which no browser may take for a page."""
_HTML, _TEXT = "text/html", "text/plain"


class LogFile(TypedDict):
    node: str
    logLink: str
    logName: str


class Form(Arguments):
    format: Annotated[Literal["html", "json"], BeforeValidator(str.lower)] = "html"


@router.get("/logs", response_model=list[LogFile], responses=text_forms(_HTML))
async def all_logs(request: Request, desk: TheDesk, form: Annotated[Form, Query()]) -> Response:
    peers = await desk.read(Peers.of, desk.node.store, desk.node.home)
    answers = await logs.in_thread(lambda: peers.ask(RUNS, _runs_in))
    own = ((desk.node.worker, names) for names in _own_names(desk.node))
    theirs = ((worker, names) for worker, run_ids in answers.given for names in _names(desk.node, run_ids))
    return await _listing(request, desk, form, chain(own, theirs), answers.gaps)


@router.get("/logs/{jobIdOrLogName}", response_model=list[LogFile], responses=text_forms(_HTML, _TEXT))
async def logs_of_job(
    request: Request,
    desk: TheDesk,
    wanted: Annotated[str, Path(alias="jobIdOrLogName")],
    form: Annotated[Form, Query()],
) -> Response:
    """For a job's id, the nodes that hold a part of its log. For `job-<id>.log`, the whole log as text."""
    if wanted.endswith(".log"):
        run = await _run_of(desk, wanted)
        return _text(await logs.whole_log(desk, run) if run else None)
    if not (run := await _run_of(desk, name := f"job-{wanted}.log")):
        return await _listing(request, desk, form, [], [])
    peers = await desk.read(Peers.of, desk.node.store, desk.node.home)
    answers = await logs.in_thread(lambda: peers.ask(f"{RUNS}/{run.id}", HTTPResponse.close))
    own = [desk.node.worker] if desk.node.home.log_path(run.id).exists() else []
    holders = [*own, *(worker for worker, _ in answers.given)]
    return await _listing(request, desk, form, [(worker, [name]) for worker in holders], answers.gaps)


@router.get("/log", response_class=Response, responses=text_forms(_HTML))
async def own_logs(request: Request, desk: TheDesk) -> Response:
    folder = quote(request.url.path.rstrip("/"))
    links = ([(f"{folder}/{name}", name) for name in names] for names in _own_names(desk.node))
    return Streamed(await reading(desk, _page(links, [])), media_type=_HTML)


@router.get("/log/{logName}", response_class=Response, responses=text_forms(_TEXT))
async def own_log(desk: TheDesk, name: Annotated[str, Path(alias="logName")]) -> Response:
    run = await _run_of(desk, name)
    lines = run and own_lines(desk.node.home, run.id)
    return _text(logs.blocks_of(lines) if lines else None)


@router.get("/get-all-log-name", response_model=list[str])
async def own_log_names(desk: TheDesk) -> Response:
    return Streamed(await reading(desk, json_array(_own_names(desk.node))), media_type=Reply.media_type)


async def _run_of(desk: Desk, name: str) -> Run | None:
    """A name gives only a job's id. The file's own name comes from the store, so no request can choose a path."""
    if not (found := _LOG_NAME.fullmatch(name)) or not MIN_JOB_ID <= int(found[1]) <= MAX_JOB_ID:
        raise Refusal(400, "A job's id is a whole number, and its log is named job-<id>.log.")
    return await desk.read(desk.node.store.runs.find_any, int(found[1]))


def _text(blocks: AsyncIterator[bytes] | None) -> Response:
    if blocks is None:
        raise Refusal(400, "There is no such log: the job is unknown, has expired, or has not run there.")
    return Streamed(blocks, headers=_NOT_SNIFFED, media_type=_TEXT)


def _own_names(node: Node) -> Iterator[list[str]]:
    return _names(node, logged_runs(node.home))


def _names(node: Node, run_ids: Iterable[str]) -> Iterator[list[str]]:
    rest = iter(run_ids)
    while batch := list(islice(rest, _NAMES_AT_ONCE)):
        yield [f"job-{job_id}.log" for job_id in node.store.history.ids_naming(batch)]


def _runs_in(reply: HTTPResponse) -> list[str]:
    with reply:
        return reply.read().decode().split()


async def _listing(
    request: Request, desk: Desk, form: Form, held: Iterable[tuple[Worker, list[str]]], gaps: Sequence[str]
) -> Response:
    """Any server gives the whole log, so this one stands in for a worker that has no REST API."""

    def url_of(worker: Worker) -> str:
        if request.url.scheme == "https":  # Only the name that the caller used is known to be in a certificate.
            return f"https://{request.url.netloc}{desk.settings.context_path}"
        return worker.url or desk.node.worker.url

    batches = (
        [LogFile(node=worker.name, logLink=f"{url_of(worker)}/logs/{name}", logName=name) for name in names]
        for worker, names in held
    )
    headers = {DETAIL_HEADER: ascii("; ".join(gaps))[1:-1]} if gaps else {}
    if form.format == "json":
        return Streamed(await reading(desk, json_array(batches)), headers=headers, media_type=Reply.media_type)
    links = ([(file["logLink"], file["logName"]) for file in files] for files in batches)
    return Streamed(await reading(desk, _page(links, gaps)), headers=headers, media_type=_HTML)


def _page(batches: Iterable[list[tuple[str, str]]], notes: Sequence[str]) -> Iterator[bytes]:
    items = ("".join(f'<li><a href="{escape(to)}">{escape(name)}</a></li>\n' for to, name in each) for each in batches)
    paragraphs = "".join(f"<p>{escape(note)}</p>\n" for note in notes)
    head = f'<!DOCTYPE html>\n<html lang="en"><head><title>Logs</title></head><body>\n<h1>Logs</h1>\n{paragraphs}<ul>\n'
    for text in chain([head + next(items, "")], items, ["</ul></body></html>\n"]):
        yield text.encode(errors="backslashreplace")
