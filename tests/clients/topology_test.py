"""redis-py's cluster and Sentinel clients, each on a topology of its own from INLAY_SERVER."""

import logging
import os
import re
import subprocess
import unittest

import redis
from redis.cluster import RedisCluster
from redis.sentinel import Sentinel
from server import HOST, PATIENCE_SECONDS

OPTIONS = {"decode_responses": True, "socket_timeout": PATIENCE_SECONDS}
# It logs each redirection as an exception.
logging.getLogger("redis.cluster").disabled = True


class TopologyTest(unittest.TestCase):
    def start(self, topology):
        flags = f"--topology {topology} --replicas 1 --port 0 --enable-test-commands yes"
        flags += " --exit-with-parent yes --loglevel warning"
        command = [os.environ["INLAY_SERVER"], *flags.split()]
        server = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.addCleanup(server.terminate)
        self.port = int(re.search(r"ready port=(\d+)", server.stdout.readline())[1])
        self.control = redis.Redis(HOST, self.port, **OPTIONS)
        self.addCleanup(self.control.connection_pool.disconnect)

    def inlay(self, *args):
        return self.control.execute_command("INLAY", *args)

    def test_a_cluster_is_resharded_and_fails_over(self):
        self.start("cluster")
        cluster = RedisCluster(HOST, self.port, **OPTIONS)
        self.addCleanup(cluster.disconnect_connection_pools)
        keys = [f"key:{i}" for i in range(100)] + ["{a}1", "{a}2"]
        slot = cluster.keyslot("a")
        second = self.inlay("SLOT", "OWNER", cluster.keyslot("c"))
        steps = (
            ("SLOT", "MOVE", slot, second, "PARTIAL", 1),
            ("SLOT", "MOVE", slot, second),
            ("NODE", "FAIL", second),
            ("NODE", "RECOVER", second),
            ("NODE", "FAILOVER", second),
        )
        cluster.mset_nonatomic(dict.fromkeys(keys, 0))
        for count, step in enumerate(steps, 1):
            self.inlay(*step)
            self.assertEqual({cluster.incr(key) for key in keys}, {count}, step)

        pipeline = cluster.pipeline()
        for key in keys:
            pipeline.get(key)
        self.assertEqual(set(pipeline.execute()), {str(len(steps))})
        self.assertEqual(sorted(cluster.scan_iter()), sorted(keys))
        self.assertEqual(len(cluster.cluster_nodes()), 6)

    def test_a_sentinels_client_follows_failovers(self):
        self.start("sentinel")
        sentinel = Sentinel([(HOST, self.port)], **OPTIONS)
        primary = sentinel.master_for("mymaster", retry_on_error=[redis.ConnectionError])
        replica = sentinel.slave_for("mymaster")
        for client in (primary, replica, *sentinel.sentinels):
            self.addCleanup(client.connection_pool.disconnect)

        self.assertEqual(primary.incr("count"), 1)
        self.assertEqual((replica.get("count"), replica.role()[0]), ("1", "slave"))
        self.control.execute_command("SENTINEL", "FAILOVER", "mymaster")
        self.assertEqual(primary.incr("count"), 2)
        self.inlay("NODE", "FAIL", sentinel.discover_master("mymaster")[1])
        self.assertEqual(primary.incr("count"), 3)
        self.assertEqual(sentinel.discover_slaves("mymaster"), [])
