"""The record of a row that was set aside. Users' tables and files hold it, so its columns are only ever added to."""

REJECT_COLUMNS = ("job_id", "rejected_at", "rejected_by", "source_table", "origin", "reason", "row_kind", "row_data")
