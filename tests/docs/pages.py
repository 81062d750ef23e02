"""The manual's pages, and the fenced blocks, code spans, links and headings in them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]

_FENCE = re.compile(r"^ *```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)
_SPAN = re.compile(r"(`+)(.+?)\1")


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file_name(self):
        """From a first line such as `# orders.conf`."""
        named = re.match(r"# (\w+\.\w+)\n", self.text)
        return named and named[1]


@dataclass(frozen=True)
class Page:
    name: str
    text: str

    def __str__(self):
        return self.name

    @cached_property
    def blocks(self):
        return [
            Block(self.name, self.text.count("\n", 0, fence.start()) + 1, fence[1], dedent(fence[2]))
            for fence in _FENCE.finditer(self.text)
        ]

    @cached_property
    def prose(self):
        return _FENCE.sub("", self.text)

    @cached_property
    def spans(self):
        return [span[2].replace(r"\|", "|") for span in _SPAN.finditer(self.prose)]

    @cached_property
    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", _SPAN.sub("", self.prose))

    @cached_property
    def anchors(self):
        """As GitHub makes them."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
        return {f"{anchor}-{n}" if n else anchor for anchor, count in counts.items() for n in range(count)}


def _read(path):
    return Page(path.relative_to(ROOT).as_posix(), path.read_text("utf-8"))


PAGES = {page.name: page for page in map(_read, sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]))}


def blocks_in(*languages, page=None):
    pages = [PAGES[page]] if page else PAGES.values()
    return [block for each in pages for block in each.blocks if block.language in languages]


def block_with(page, text):
    [block] = [block for block in PAGES[page].blocks if text in block.text]
    return block


def save_files(page, folder):
    """Those blocks that name their file."""
    for block in PAGES[page].blocks:
        if block.file_name:
            (folder / block.file_name).write_text(block.text, "utf-8")
