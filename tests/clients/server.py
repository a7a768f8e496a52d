"""The server under test, which scripts/test-clients starts and names in INLAY_PORT."""

import os
import unittest

import redis

HOST = "127.0.0.1"
PORT = int(os.environ["INLAY_PORT"])
PATIENCE_SECONDS = 30


class ServerTest(unittest.TestCase):
    """Starts each test with an empty server, and `self.redis` connected to it."""

    def setUp(self):
        self.redis = self.connect()
        self.redis.flushall()

    def connect(self, **options):
        options = {"decode_responses": True, "socket_timeout": PATIENCE_SECONDS, **options}
        client = redis.Redis(HOST, PORT, **options)
        self.addCleanup(client.connection_pool.disconnect)
        return client
