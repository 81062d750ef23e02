"""What programs and connectors may import."""

import inspect
import re
from dataclasses import fields, is_dataclass
from enum import Enum

import qanat
import qanat.kit
import qanat.kit.testing

_KIT_MEMBERS = {
    "Batch": "of table rows kinds",
    "Checkpoint": "to_json from_json",
    "Column": "nullable",
    "Count": "rows",
    "DataType": "precision scale children names",
    "Documents": "read",
    "OptionError": "fix",
    "Options": "summary secrets old_names without_effect unsupported adjustable",
    "Reader": "acknowledge close",
    "Schema": "to_table",
    "Share": "estimated_rows",
    "Sink": "prepare finish",
    "SinkOptions": "can_hold_checkpoint",
    "SinkSetup": "state",
    "SourceOptions": "caveat is_endless",
    "SourceSetting": "output_name is_streaming sets_rows_aside",
    "Table": "keys id names primary_key",
    "Writer": "close set_rows_aside",
}
"""The kit's classes are the engine's own. Public are these members, which the guide lists, and all that is required."""
_ENGINES_OWN_PARAMETERS = ("stamps",)
_NEVER_MADE_BY_USERS = (qanat.Job, qanat.Result, qanat.TableResult, qanat.kit.Fence, qanat.kit.Pace)


def names():
    for module in (qanat, qanat.kit, qanat.kit.testing):
        for name in sorted(module.__all__):
            value, title = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                yield from _class(title, value, _KIT_MEMBERS.get(name, "").split() if module is qanat.kit else None)
            else:
                yield title + (_signature(value) if inspect.isfunction(value) else "")


def _class(title, kind, chosen):
    """With `chosen`, other members are left out unless a caller or a subclass has to supply them."""
    exported = {name for module in (qanat, qanat.kit, qanat.kit.testing) for name in module.__all__}
    bases = [base.__name__ for base in kind.__mro__[1:] if base.__name__ in exported]
    yield f"class {title}" + (f"({bases[0]})" if bases else "")
    if issubclass(kind, Enum):
        yield from (f"{title}.{member.name} = {member.value!r}" for member in kind)
        return
    constructor = vars(kind).get("__init__")
    is_made = constructor and kind not in _NEVER_MADE_BY_USERS and not getattr(kind, "_is_protocol", False)
    if is_made:
        yield title + _signature(constructor, chosen)
    required = set(getattr(kind, "__abstractmethods__", ()))
    own = {field.name for field in fields(kind)} if is_dataclass(kind) else set()
    if own:
        required |= {each.name for each in inspect.signature(kind).parameters.values() if not _is_optional(each)}
    elif is_made:
        own = set(re.findall(r"self\.([a-z]\w*) =", inspect.getsource(constructor)))
    own |= {name for name in vars(kind) if not name.startswith(("_", "test_"))}
    for name in sorted(own if chosen is None else {*chosen, *required}):
        member = getattr(kind, name, None)
        if inspect.isroutine(member):
            yield f"{title}.{name}{_signature(member)}" + ", abstract" * (name in required)
        elif name in own or hasattr(kind, name):
            yield f"{title}.{name}"


def _signature(function, chosen=None):
    """Without annotations, which name the engine's own aliases. With `chosen`, it ends at the last that is public."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", *_ENGINES_OWN_PARAMETERS)
    ]
    while chosen is not None and parameters and parameters[-1].name not in chosen and _is_optional(parameters[-1]):
        parameters.pop()
    return str(inspect.Signature(parameters))


def _is_optional(parameter):
    return parameter.default is not parameter.empty
