"""Makes a whole job of an example that shows only some of its sections."""

import re

FIELDS = "id = int, name = string, price = int, quantity = int, tags = string, status = string"
SOURCE = f"source {{ FakeSource {{ schema {{ fields {{ {FIELDS} }} }} }} }}\n"
SINK = "sink { Console {} }\n"


def completed(block, source=SOURCE):
    if block.language == "sql":
        return block.text
    sections = re.findall(r"^(\w+) \{", block.text, re.MULTILINE)
    assert {"env", "source", "transform", "sink"} & set(sections), f"{block} is no part of a job"
    return block.text + ("" if "source" in sections else source) + ("" if "sink" in sections else SINK)
