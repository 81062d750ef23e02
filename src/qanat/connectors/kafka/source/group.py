"""Tells the consumer group what a checkpoint holds. Only a new run ever starts from that."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping

from qanat.connectors.kafka.client.cluster import Cluster, Offsets, Partition
from qanat.connectors.kafka.client.properties import ClientSettings
from qanat.model.errors import QanatError

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5.0
_PAUSE_SECONDS = 30.0
"""After a failure. Each try holds up the job's writing."""


class GroupOffsets:
    def __init__(self, settings: ClientSettings, group: str) -> None:
        self._settings = settings
        self._group = group
        self._cluster: Cluster | None = None
        self._committed: Offsets = {}
        self._paused_until = 0.0

    def commit(self, offsets: Mapping[Partition, int], is_needed: bool) -> None:
        """Unless the next run needs these, a failure is only a warning."""
        moved = {partition: at for partition, at in offsets.items() if self._committed.get(partition) != at}
        if not moved or (time.monotonic() < self._paused_until and not is_needed):
            return
        try:
            cluster = self._cluster = self._cluster or Cluster(self._settings)
            patience = self._settings.patience_seconds
            cluster.timeout = patience if is_needed else min(patience, _TIMEOUT_SECONDS)
            cluster.commit(self._group, moved)
        except QanatError as error:
            self.close()  # A new client looks the group's coordinator up afresh.
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            if "Unknown member" in error.cause:
                error.fix = "another application is subscribed in this group: set a consumer.group of the job's own"
            if is_needed:
                raise
            log.warning("the group's offsets stay behind the checkpoint: %s", error)
        else:
            self._committed |= moved

    def close(self) -> None:
        self._cluster = None
