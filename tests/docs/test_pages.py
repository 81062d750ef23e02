"""Links and the names of files lead somewhere, and no block escapes its check."""

import posixpath
import re

import pytest

from tests.docs.pages import PAGES, ROOT, blocks_in

CHECKED_ANYWHERE = {"sh", "console", "hocon", "sql", "yaml"}
CHECKED_ON_THEIR_PAGE = {
    "python": {"docs/python.md", "docs/transforms.md"},
    "json": {"docs/monitoring.md"},
}
TOP_FOLDERS = ("src/", "tests/", "docs/", "examples/", "scripts/", "benchmarks/", "deploy/", ".ci/")
ABOUT_THE_CODE = ("docs/architecture.md", "CONTRIBUTING.md")


def links_of(page):
    for link in page.links:
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield posixpath.normpath(posixpath.join(posixpath.dirname(page.name), path)) if path else page.name, anchor


def test_every_block_is_checked_or_marked_as_text():
    unchecked = [
        str(block)
        for page in PAGES.values()
        for block in page.blocks
        if block.language not in {*CHECKED_ANYWHERE, "text"}
        and page.name not in CHECKED_ON_THEIR_PAGE.get(block.language, ())
    ]

    assert unchecked == []
    assert [page.name for page in PAGES.values() if "```" in page.prose] == []
    assert all(map(blocks_in, CHECKED_ANYWHERE))


def test_every_link_leads_to_a_file_and_a_heading_that_exist():
    broken = [
        f"{page}: {path}#{anchor}"
        for page in PAGES.values()
        for path, anchor in links_of(page)
        if not (ROOT / path).exists() or (anchor and path in PAGES and anchor not in PAGES[path].anchors)
    ]

    assert broken == []


def test_the_index_lists_every_page():
    listed = {path for path, _ in links_of(PAGES["docs/README.md"])}

    assert set(PAGES) - listed == {"README.md", "docs/README.md"}


def test_every_path_of_the_repository_that_is_named_exists():
    named = [(page, span) for page in PAGES.values() for span in page.spans if span.startswith(TOP_FOLDERS)]

    assert [f"{page}: {span}" for page, span in named if not any(ROOT.glob(span.split()[0]))] == []


@pytest.mark.parametrize("page", ABOUT_THE_CODE)
def test_every_source_file_that_is_named_exists(page):
    """A name may leave out the folders above it."""
    paths = [path.as_posix() for folder in ("src", "tests", "scripts", "docs") for path in (ROOT / folder).rglob("*")]
    named = [span for span in PAGES[page].spans if re.fullmatch(r"\w[\w/]*(\.py|/\w+)", span)]

    assert len(named) > 5
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in paths)] == []


def test_every_page_that_a_message_or_a_comment_names_exists():
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))

    assert set(re.findall(r"\bdocs/[\w/-]+\.md", sources)) <= set(PAGES)
