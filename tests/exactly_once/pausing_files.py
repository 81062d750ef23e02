"""The file sinks, wrapped so that a test can hold a job at any step of staging and publishing."""

import time

from qanat.connectors.file import sinks
from qanat.connectors.file.sink.sink import FileSink
from tests.exactly_once.pausing import note_closing, reach


class Pausing:
    def build(self):
        return PausingSink(self)

    def storage(self):
        storage = super().storage()
        move = storage.move

        def pausing_move(source, target):
            move(source, target)
            if target.endswith("/plan"):
                reach("after the swap is planned")
            elif "/.qanat-new/" in source:
                reach("after one file is swapped in")
            else:
                reach("after one file is published", _checkpoint_in(target))

        storage.move = pausing_move
        return storage


class LocalFile(Pausing, sinks.LocalFileSink):
    pass


class S3File(Pausing, sinks.S3FileSink):
    pass


class SftpFile(Pausing, sinks.SftpFileSink):
    pass


class FtpFile(Pausing, sinks.FtpFileSink):
    pass


class PausingSink(FileSink):
    def prepare(self, tables, may_hold_checkpoint, fence):
        reach("before the files' save modes")
        return super().prepare(tables, may_hold_checkpoint, fence)

    def finish(self, tables, state, totals, fence):
        super().finish(tables, state, totals, fence)
        reach("after the files' finish")

    def open(self, tables, state, fence):
        writer = super().open(tables, state, fence)
        write, stage, publish, close = writer.write, writer.stage, writer.publish, writer.close

        def pausing_write(batch):
            write(batch)
            time.sleep(0.002)  # Longer than the tests' checkpoint.interval, so that each split is one checkpoint.
            reach("after writing", batch.rows["id"][-1].as_py() // 100)

        def pausing_stage(sequence):
            receipt = stage(sequence)
            reach("after staging", sequence)
            return receipt

        def pausing_publish(receipt):
            checkpoint = _checkpoint_in(receipt["moves"][0][1]) if receipt and receipt["moves"] else -1
            reach("before publishing", checkpoint)
            remembered = publish(receipt)
            reach("after publishing", checkpoint)
            return remembered

        def noting_close():
            close()
            note_closing()

        writer.write, writer.stage, writer.publish = pausing_write, pausing_stage, pausing_publish
        writer.close = noting_close
        return writer


def _checkpoint_in(path):
    return int(path.split("_")[-2])
