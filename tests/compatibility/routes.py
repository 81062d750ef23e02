"""The server's part of the surface."""

import ast
import inspect
import json
from functools import cache

from fastapi import FastAPI
from pydantic import TypeAdapter

from qanat.server.app import add_routes
from qanat.server.seatunnel import metrics as metrics_module
from tests.compatibility.commands import OWN_SHAPES


@cache
def _openapi():
    add_routes(app := FastAPI(), "")
    return app.openapi()


def routes():
    for path, methods in sorted(_openapi()["paths"].items()):
        for method, route in sorted(methods.items()):
            if not route.get("x-internal"):
                yield from _route(f"{method.upper()} {path}", route)


def _route(name, route):
    if route["tags"] == ["SeaTunnel v1"]:  # The same functions answer as in version 2.
        yield name
        return
    replies = [
        _type(each.get("schema", {})) if form == "application/json" else form
        for form, each in route["responses"]["200"]["content"].items()
    ]
    yield f"{name} is {route['operationId']}, and gives {' or '.join(replies)}"
    yield from sorted(
        f"{name} {each['in']} {_member(each['name'], each['schema'], each['required'])}"
        for each in route.get("parameters", ())
    )
    for form, body in route.get("requestBody", {}).get("content", {}).items():
        yield f"{name} takes {form}"
        schema = body["schema"].get("items", body["schema"])
        yield from (f"{name} body {member}" for member in _members(schema))


def shapes():
    found = dict(_openapi()["components"]["schemas"])
    for shape in OWN_SHAPES:
        schema = TypeAdapter(shape).json_schema()
        own = schema.pop("$defs") | {shape.__name__: schema}
        assert found.keys().isdisjoint(own), "two shapes have one name"
        found |= own
    for name, schema in sorted(found.items()):
        yield from (f"{name} may be {json.dumps(value)}" for value in schema.get("enum", ()))
        yield from (f"{name}.{member}" for member in _members(schema))


def metrics():
    """From the source, since no one server has them all."""
    labels = {family.name: family._labelnames for family in metrics_module._lags([], 0)}
    for call in ast.walk(ast.parse(inspect.getsource(metrics_module))):
        match call:
            case ast.Call(ast.Name("_gauge"), [ast.Constant(name), *_]):
                labels[name] = ()
            case ast.Call(ast.Name("_gauges"), [ast.Constant(name), _, ast.Constant(label), _]):
                labels[name] = (label,)
    return sorted(f"{name}{{{','.join(('cluster', *its))}}}" for name, its in labels.items())


def _members(schema):
    required = schema.get("required", ())
    return [_member(name, each, name in required) for name, each in sorted(schema.get("properties", {}).items())]


def _member(name, schema, is_required):
    default = f" = {json.dumps(schema['default'])}" if schema.get("default") is not None else ""
    return f"{name}{'' if is_required else '?'}: {_type(schema)}{default}"


def _type(schema):
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"anyOf": choices}:
            return " | ".join(map(_type, choices))
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"const": value}:
            return json.dumps(value)
        case {"items": item}:
            return f"[{_type(item)}]"
        case {"additionalProperties": dict(value)}:
            return f"{{string: {_type(value)}}}"
    return schema.get("type", "any")
