"""PostgreSQL's log, through a replication slot and `pgoutput`."""
