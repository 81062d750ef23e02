"""librdkafka's mock cluster, on loopback. Each line of input is a call: a JSON list of name and arguments."""

import ctypes
import json
import sys
from pathlib import Path

import confluent_kafka
import psutil

BROKERS = 2


def main() -> None:
    assert confluent_kafka.libversion()
    loaded = (Path(each.path) for each in psutil.Process().memory_maps())
    library = ctypes.CDLL(str(next(path for path in loaded if path.name.startswith("librdkafka"))))
    library.rd_kafka_new.restype = library.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
    client = ctypes.c_void_p(library.rd_kafka_new(0, None, ctypes.create_string_buffer(512), ctypes.c_size_t(512)))
    cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(client, BROKERS))
    library.rd_kafka_mock_set_controller_id(cluster, 1)
    print(library.rd_kafka_mock_cluster_bootstraps(cluster).decode(), flush=True)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        values = [each.encode() if isinstance(each, str) else ctypes.c_int64(each) for each in arguments]
        getattr(library, f"rd_kafka_mock_{name}")(cluster, *values)
        print("done", flush=True)


if __name__ == "__main__":
    main()
