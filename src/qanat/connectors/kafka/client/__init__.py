"""What the source and the sink share: client settings, errors, and questions to the cluster."""
