"""The options that say how rows lie in a file, which reading and writing share."""

from __future__ import annotations

from typing import ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from qanat.connectors.formats import Format
from qanat.connectors.formats.charsets import python_charset
from qanat.connectors.options import OptionError, Options
from qanat.data.types import Kind

LINE_ENDS = ("\n", "\r\n", "\r")
_PATTERN_KINDS = {"date_format": Kind.DATE, "datetime_format": Kind.TIMESTAMP_TZ, "time_format": Kind.TIME}


class Layout(Options):
    field_delimiter: str | None = Field(
        None, min_length=1, description="Text and CSV: what stands between fields. By default `\\u0001`, or `,` in CSV."
    )
    row_delimiter: str = Field("\n", min_length=1, description="Text, CSV and JSON: what ends a row.")
    null_format: str | None = Field(None, description="Text and CSV: the text that stands for NULL, such as `\\N`.")
    quote_char: str = Field('"', max_length=1, description="CSV: the character around a field that needs quoting.")
    escape_char: str | None = Field(None, max_length=1, description="CSV: makes the next character an ordinary one.")
    decimal_separator: Literal[".", ","] | None = Field(
        None,
        description="Text, CSV and XML: what starts a fraction. Once it is set, the other mark may group thousands.",
    )
    date_format: str | None = Field(None, description="A Java pattern for dates. By default `yyyy-MM-dd`.")
    datetime_format: str | None = Field(
        None, description="A Java pattern for timestamps. By default `yyyy-MM-dd HH:mm:ss`, with any fraction."
    )
    time_format: str | None = Field(
        None, description="A Java pattern for times. By default `HH:mm:ss`, with any fraction."
    )
    encoding: str = Field("UTF-8", description="The character set of text, CSV, JSON and XML, such as `gbk`.")
    sheet_name: str | None = Field(None, description="Excel: the sheet. By default the first.")
    xml_row_tag: str | None = Field(None, description="XML: the element that holds a row. Written as `RECORD`.")
    xml_use_attr_format: bool | None = Field(None, description="XML: fields are attributes, not child elements.")
    filename_extension: str | None = Field(None, description="The ending of the files' names, such as `.dat`.")

    old_names: ClassVar[dict[str, str]] = {"delimiter": "field_delimiter"}

    def delimiter_in(self, format_: Format | None) -> str:
        return self.field_delimiter or ("," if format_ is Format.CSV else "\x01")

    @property
    def is_delimited(self) -> bool:
        return self._format in (Format.TEXT, Format.CSV)

    @property
    def takes_decimal_separator(self) -> bool:
        """The other formats have numbers of their own, which a comma must not change."""
        return self._format in (Format.TEXT, Format.CSV, Format.XML, None)

    @property
    def _format(self) -> Format | None:
        return getattr(self, "format", None)

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str) -> str:
        if known := python_charset(name):
            return known
        raise OptionError(f"there is no character set {name!r}", fix="write, for example, UTF-8 or gbk")

    @field_validator("date_format", "datetime_format", "time_format")
    @classmethod
    def _check_pattern(cls, pattern: str | None, info: ValidationInfo) -> str | None:
        from qanat.data.java.dates import BadDatePattern, DatePattern

        try:
            if pattern is not None:
                DatePattern(pattern).written_for(_PATTERN_KINDS[info.field_name or ""])
        except BadDatePattern as error:
            raise OptionError(str(error)) from None
        return pattern

    @field_validator("quote_char", "escape_char")
    @classmethod
    def _check_character(cls, character: str | None) -> str | None:
        if character and not ("!" <= character <= "~" and not character.isalnum()):
            raise OptionError(f"{character!r} cannot quote or escape", fix="use a punctuation mark of ASCII")
        return character

    @model_validator(mode="after")
    def _check_decimal_separator(self) -> Self:
        if self.decimal_separator and not self.takes_decimal_separator:
            raise OptionError(f"{self._format} files have no decimal_separator", "decimal_separator", fix="remove it")
        return self

    @model_validator(mode="after")
    def _check_marks_differ(self) -> Self:
        if not self.is_delimited:
            return self
        field, row = self.delimiter_in(self._format), self.row_delimiter
        row_ends = LINE_ENDS if row in LINE_ENDS else (row,)
        if any(end in field * len(row) for end in row_ends):
            cause = f"field_delimiter {field!r} cannot be told from row_delimiter {row!r}"
            raise OptionError(cause, "field_delimiter", fix="change one of them")
        marks = {"quote_char": self.quote_char, "escape_char": self.escape_char} if self._format is Format.CSV else {}
        for option, mark in marks.items():
            if mark and mark in field + row:
                raise OptionError(f"{option} {mark!r} is also part of a delimiter", option, fix="change one of them")
        quote = marks.get("quote_char")
        if self.null_format and any(mark and mark in self.null_format for mark in (field, *row_ends, quote)):
            raise OptionError("null_format cannot hold a delimiter or a quote", "null_format")
        return self
