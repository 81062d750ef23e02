"""What the editor starts with: the same job in each format."""

from qanat.jobfile.reading import Format

EXAMPLES = {
    Format.HOCON: """\
env {
  job.name = "example"
  job.mode = "BATCH"
}

source {
  FakeSource {
    row.num = 16
    schema {
      fields { id = bigint, name = string, born = date }
    }
  }
}

sink {
  Console {}
}
""",
    Format.JSON: """\
{
  "env": {"job.name": "example", "job.mode": "BATCH"},
  "source": [
    {
      "plugin_name": "FakeSource",
      "row.num": 16,
      "schema": {
        "fields": {"id": "bigint", "name": "string", "born": "date"}
      }
    }
  ],
  "sink": [{"plugin_name": "Console"}]
}
""",
    Format.SQL: """\
/* config
env { job.name = "example", job.mode = "BATCH" }
*/

CREATE TABLE people WITH (
  'connector' = 'FakeSource',
  'type' = 'source',
  'row.num' = '16',
  'schema' = '{ fields { id = bigint, name = string, born = date } }'
);

CREATE TABLE screen WITH ('connector' = 'Console', 'type' = 'sink');

INSERT INTO screen SELECT id, name, born FROM people;
""",
}
