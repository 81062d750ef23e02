import codecs

import pytest

from qanat.jobfile.tree import to_plain
from qanat.jobfile.yaml_tree import MAX_FILE_BYTES, parse_yaml, read_yaml
from qanat.model.errors import ConfigError

TEXT = "http:\n  port: 8080\n  name: größe\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "file.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return to_plain(read_yaml(path))

    return read


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(": ", ":\t"),
        TEXT.replace("\n", "\t\n\t\n\t# a comment\n"),
        "# 端口\n".encode("gbk") + TEXT.encode(),
        f"---\n{TEXT}...\n",
        f"---\n{TEXT}---\n# nothing more\n",
        "http: {<<: [{port: 8080, name: x}, {port: 1}], name: größe}",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == {"http": {"port": "8080", "name": "größe"}}


@pytest.mark.parametrize("value", ["007", "1e3", "0x1F", "yes", "1_000", "12:30", "2024-13-45", "1.10", "="])
def test_a_value_stays_as_it_was_written(read, value):
    assert read(f"password: {value}") == {"password": value}


@pytest.mark.parametrize("value", ["größe 😀", "[a, {b: 1}]", "{b: , c: true}", "!", "|\n  one\n  two", "&x ~", "'?'"])
def test_values_and_their_places_are_the_same_with_either_parser(value):
    text = f"ü: {value}\nlast: 1.50\n"
    not_for_libyaml = f"{text}#\t\n"

    assert repr(parse_yaml(text, "f", tells_kinds=True)) == repr(parse_yaml(not_for_libyaml, "f", tells_kinds=True))


@pytest.mark.parametrize("content", ["", "# nothing\n", "---\n"])
def test_an_empty_file_has_no_keys(read, content):
    assert read(content) == {}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a:\n\tb: 1", ":2:1: this line is indented with a tab"),
        ("a:\n\u00a0\u00a0b: 1", ":2:1: this line is indented with a no-break"),
        ("a: 1\nb: 2\na: 3", ":3:1: a is also set on line 1"),
        ("a: 1\n---\nb: 2", ":3:1: .*second document"),
        ("a: 1\nb:\u00a02\nc: 3", ":2:3: a no-break or wide space"),
        ("a: 1\nb\uff1a2\nc: 3", ":2:2: .*full-width colon"),
        ("```yaml\na: 1\n```", ":1:1: this is a Markdown fence"),
        ("- a", "holds no keys"),
        ("a: größe".encode("latin-1"), ":1:4: this text is not UTF-8"),
        (TEXT.encode("utf-16-le"), "without a byte-order mark"),
        ("a: !!python/object/apply:os.getpid []", "reads a value that starts with ! as a tag"),
        pytest.param(BOMB, "aliases that multiply", id="bomb"),
        pytest.param(f"a: &a {'x' * 20_000}\nb: [{'*a,' * 3400}]", "characters here", id="aliases of a long text"),
        ("a: &a [*a]", "nest deeper"),
        pytest.param("a: " + "[" * 100_000, "nest deeper", id="deep"),
        pytest.param("#" * (MAX_FILE_BYTES + 1), "larger than the limit", id="huge"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, words):
    with pytest.raises(ConfigError, match=words):
        read(content)


@pytest.mark.parametrize(
    "value",
    ["*hunter2", "!hunter2", "!hunter2!x", "!!hunter2", "@hunter2", "%hunter2", "'hunter2", '"\\hunter2"', "hunter2: x",
     "|hunter2", "{hunter2", '"\\UFFFFFFFFhunter2"', "!%ffhunter2"],
)  # fmt: skip
def test_a_password_that_yaml_misreads_is_refused_and_not_shown(read, value):
    with pytest.raises(ConfigError, match=r"file\.yaml:2:") as refusal:
        read(f"user: a\npassword: {value}")

    assert "unter2" not in str(refusal.value)
