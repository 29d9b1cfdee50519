"""The base of all settings, and the YAML files that hold them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, cast

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import to_jsonable_python

from crossdiar.core.errors import CrossdiarError, suggestion
from crossdiar.core.files import read_text, write_text

Fraction = Annotated[float, Field(ge=0, le=1)]


def optional(default: Any) -> Any:
    """A setting that is written out only where it is used, so that it makes no other run's files out of date."""
    return Field(default, exclude_if=lambda value: value == default)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_stray_booleans(cls, value: Any, info: ValidationInfo) -> Any:
        """YAML reads `yes` and `off` as booleans, which would pass for the numbers 1 and 0."""
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("takes no yes or no")
        return value


def validate[S: Section](kind: type[S], values: Any, origin: object) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise CrossdiarError(f"{origin}: " + "; ".join(_explain(kind, fault) for fault in error.errors())) from None


def _explain(kind: type[Section], fault: Mapping[str, Any]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] != "extra_forbidden":
        given = "" if isinstance(fault["input"], dict) else f" (given {fault['input']!r:.60})"
        return f"{key}{': ' * bool(key)}{fault['msg'].removeprefix('Value error, ')}{given}"
    section, _, name = key.rpartition(".")
    known = list(_keys(kind))
    misplaced = [other for other in known if other.rpartition(".")[2] == name]
    siblings = [other for other in known if other.rpartition(".")[0] == section]
    if key in known:
        return f"unknown key {key}; in a file, indent {name} below `{section.rpartition('.')[2]}:`"
    return f"unknown key {key}{suggestion(key, misplaced or siblings or known)}"


def _keys(kind: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in kind.model_fields.items():
        yield prefix + name
        if Section in getattr(field.annotation, "__mro__", ()):
            yield from _keys(cast(type[Section], field.annotation), f"{prefix}{name}.")


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a whole section without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes the text that the loader would take for a number."""


# PyYAML follows YAML 1.1, in which 1e5 is text.
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
_DECIMAL_COMMA = re.compile(r"([:=]|^\s*-)\s*-?\d+,\d|\d,\d[^]]{0,200}, +-?\d|\d, +-?\d[^]]{0,200},\d")
yaml.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"), _UniqueKeyLoader, _Dumper)


def parse_yaml(text: str, origin: object) -> Any:
    try:
        return yaml.load(text.expandtabs(4), _UniqueKeyLoader)  # YAML forbids most tabs, and no setting holds one
    except (yaml.YAMLError, ValueError, AttributeError, IndexError, RecursionError) as error:  # as after a stray !!tag
        if not (isinstance(error, yaml.MarkedYAMLError) and error.problem_mark):
            raise CrossdiarError(f"{origin}: not valid YAML: {' '.join(str(error).split())}") from None
        number = error.problem_mark.line + 1
        line = "".join(text.splitlines()[number - 1 : number])
        raise CrossdiarError(f"{origin}:{number}: not valid YAML: {error.problem}, in {line[:80]!r}") from None


def refuse_decimal_commas(text: str, origin: object) -> None:
    """In a list YAML would take one for two numbers. `[5,10]` is fine, and `[5,5, 10]` is in doubt."""
    for line in text.splitlines():
        if _DECIMAL_COMMA.search(line.partition("#")[0]):
            fix = "write numbers with a decimal point, and a space after each comma of a list"
            raise CrossdiarError(f"{origin}: has a comma between digits, in {line.strip()[:80]!r}; {fix}")


def read_yaml(path: Path) -> dict[str, Any]:
    values = parse_yaml(read_text(path), path) or {}
    if not isinstance(values, dict):
        raise CrossdiarError(f"{path}: expected sections such as `training:`, with their keys indented below")
    return values


def write_yaml(path: Path, section: Section, heading: str = "", complete: bool = False) -> None:
    """`complete` also writes the optional settings that are at their defaults, so that a new default cannot matter."""
    values = _every_value(section) if complete else section.model_dump(mode="json")
    write_text(path, heading + yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True))


def _every_value(section: Section) -> dict[str, Any]:
    return {
        name: _every_value(value) if isinstance(value, Section) else to_jsonable_python(value)
        for name, value in section
    }
