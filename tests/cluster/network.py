"""Hosts in network namespaces of our own, around one bridge. They go when their processes do, and lead nowhere else."""

import ctypes
import os
import subprocess
from contextlib import ExitStack, contextmanager

STORE, TARGETS = "store", "targets"
"""Two addresses of the bridge, where the test itself and the databases are."""
_CLONE_NEWNET = 0x40000000
_NOBODY = "02:00:00:00:00:99"
_libc = ctypes.CDLL(None, use_errno=True)


class Network:
    """While it is entered, the calling thread is at the bridge, and so is whatever that thread starts."""

    def __init__(self, hosts):
        self._addresses = {name: f"10.77.0.{n}" for n, name in enumerate((STORE, TARGETS, *hosts), 1)}
        self._hosts = hosts

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(_enter, stack.enter_context(_own_namespace()))
            self._namespaces = {name: stack.enter_context(_new_namespace()) for name in self._hosts}
            self._bridge = stack.enter_context(_new_namespace())
            _ip("link add eth0 type bridge", *self._setup(STORE), *self._setup(TARGETS))
            for name, namespace in self._namespaces.items():
                there = f"/proc/{os.getpid()}/fd/{namespace.fileno()}"
                _ip(f"link add {name} type veth peer name eth0 netns {there}", f"link set {name} master eth0 up")
                with self.inside(name):
                    _ip(*self._setup(name))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def address_of(self, name):
        return self._addresses[name]

    @contextmanager
    def inside(self, name):
        _enter(self._namespaces[name])
        try:
            yield
        finally:
            _enter(self._bridge)

    @contextmanager
    def cut(self, sender, *receivers):
        """What `sender` sends them is lost without a word. The other direction is left as it is."""
        with self.inside(sender):
            _ip(*(f"neigh replace {self.address_of(each)} lladdr {_NOBODY} dev eth0" for each in receivers))
        try:
            yield
        finally:
            with self.inside(sender):
                _ip(*(f"neigh del {self.address_of(each)} dev eth0" for each in receivers))

    @contextmanager
    def unplugged(self, name):
        _ip(f"link set {name} nomaster")
        try:
            yield
        finally:
            _ip(f"link set {name} master eth0")

    def _setup(self, name):
        return "link set lo up", f"address add {self.address_of(name)}/24 dev eth0", "link set eth0 up"


def _own_namespace():
    return open("/proc/thread-self/ns/net", "rb")  # noqa: PTH123


def _new_namespace():
    _check(_libc.unshare(_CLONE_NEWNET))
    return _own_namespace()


def _enter(namespace):
    _check(_libc.setns(namespace.fileno(), _CLONE_NEWNET))


def _check(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _ip(*commands):
    env = {"PATH": f"{os.defpath}:/usr/sbin:/sbin"}
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True, env=env)
