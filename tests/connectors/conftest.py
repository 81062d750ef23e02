from tests.support.kafka_server import kafka

__all__ = ["kafka"]
