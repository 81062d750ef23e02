"""One task's writer of files."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from qanat.connectors.contract import Fence, Reject, StagedWriter
from qanat.connectors.file.sink.binary import BinaryFiles
from qanat.connectors.file.sink.clashes import nearest_folder
from qanat.connectors.file.sink.destinations import Destinations
from qanat.connectors.file.sink.naming import Names
from qanat.connectors.file.sink.options import FileSinkOptions
from qanat.connectors.file.sink.replacing import Replacement
from qanat.connectors.file.sink.rows import RowFiles
from qanat.connectors.file.sink.staging import Staging
from qanat.connectors.file.sink.targets import Target
from qanat.connectors.formats import Format
from qanat.connectors.sifting import sifted
from qanat.data.batch import Batch
from qanat.model.errors import JobError
from qanat.model.json import Json


class FileWriter(StagedWriter):
    """Its receipt is `{"moves": [[staged, target], ...], "part": the number of the next checkpoint's first part}`."""

    def __init__(
        self, options: FileSinkOptions, targets: Sequence[Target], fence: Fence, replaced: Collection[str] = ()
    ) -> None:
        """Files for the `replaced` folders are published to where they wait for the swap."""
        self._options = options
        self._fence = fence
        self._storage = options.storage()
        self._staging = Staging(self._storage, fence, (target.staging_root for target in targets))
        self._folders = {target.folder for target in targets}
        self._destinations = Destinations(self._storage, self._folders)
        self._replacements = {folder: Replacement(self._storage, folder, fence) for folder in replaced}
        is_binary = options.format is Format.BINARY
        self.files = BinaryFiles(targets, self._staging) if is_binary else RowFiles(options, targets, self._staging)
        self._first_part = 0
        self._take_reject: Callable[[Reject], None] | None = None
        self.commits_only_at_the_end = options.single_file_mode

    def write(self, batch: Batch) -> None:
        if not (self._take_reject and isinstance(self.files, RowFiles)):
            self.files.write(batch)
            return
        for part in sifted(batch, self.files.tried_out, JobError):
            if isinstance(part, Reject):
                self._take_reject(part)
            else:
                self.files.write(part)

    def set_rows_aside(self, take: Callable[[Reject], None]) -> None:
        self._take_reject = take

    def stage(self, sequence: int) -> Json:
        names = Names(self._options, self._fence, sequence, self._first_part, datetime.now().astimezone())
        if moves := [(staged, self._place_for(path)) for staged, path in self.files.complete(names)]:
            self._destinations.make_way([target for _, target in moves])
            self._staging.hand_over()
        return {"moves": [list(move) for move in moves], "part": names.first_part_afterwards}

    def publish(self, receipt: Json) -> Json:
        if receipt is None:
            return None
        self._staging.publish(receipt["moves"])
        self._first_part = receipt["part"]
        return receipt | {"moves": []}

    def sweep(self) -> None:
        self._staging.sweep()

    def close(self) -> None:
        self.files.abandon()
        self._staging.close()
        self._storage.close()

    def _place_for(self, path: str) -> str:
        replacement = self._replacements.get(nearest_folder(path, self._folders) or "")
        return replacement.waiting_place(path) if replacement else path
