import pytest

from qanat.executors.memory import tightest_limit

MB = 2**20


def group(folder, names, limit, use, cache):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in zip((*names[:2], "memory.stat"), (limit, use, f"anon 1\n{names[2]} {cache}"), strict=True):
        (folder / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("membership", "root", "names"),
    [
        ("0::/pod/job", "", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:cpu:/x\n3:memory:/pod/job",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_the_tightest_limit_of_any_enclosing_group_counts_and_its_cache_is_free(tmp_path, membership, root, names):
    (tmp_path / "membership").write_text(membership)
    group(tmp_path / root / "pod", names, 50 * MB, 45 * MB, 10 * MB)
    group(tmp_path / root / "pod" / "job", names, "max", 45 * MB, 0)

    assert tightest_limit(tmp_path, tmp_path / "membership") == (15 * MB, "/pod")


def test_without_groups_the_machines_memory_counts(tmp_path):
    free_bytes, group = tightest_limit(tmp_path, tmp_path / "absent")
    assert (free_bytes > 50 * MB, group) == (True, "")
