"""redis-py: its pipelines, locks and pub/sub, and the replies that it parses."""

from concurrent.futures import ThreadPoolExecutor

import redis
from server import PATIENCE_SECONDS, ServerTest


class RedisPyTest(ServerTest):
    def on_four_threads(self, work):
        with ThreadPoolExecutor(4) as pool:
            for future in [pool.submit(work) for _ in range(4)]:
                future.result()

    def test_optimistic_transactions_lose_no_update(self):
        def deposit(pipe):
            balance = int(pipe.get("balance") or 0)
            pipe.multi()
            pipe.set("balance", balance + 1)

        self.on_four_threads(
            lambda: [self.redis.transaction(deposit, "balance") for _ in range(50)]
        )
        self.assertEqual(self.redis.get("balance"), "200")

    def test_a_lock_loses_no_update(self):
        def deposit():
            for _ in range(25):
                with self.redis.lock("guard", timeout=60, sleep=0.001) as lock:
                    self.redis.set("balance", int(self.redis.get("balance") or 0) + 1)
                    lock.extend(5)

        self.on_four_threads(deposit)
        self.assertEqual(self.redis.get("balance"), "100")

    def test_errors_become_their_own_exceptions(self):
        with self.assertRaises(redis.exceptions.NoScriptError):
            self.redis.evalsha("0" * 40, 0)
        self.addCleanup(self.redis.acl_deluser, "reader")
        self.redis.acl_setuser(
            "reader", enabled=True, passwords=["+secret"], commands=["+get"], keys=["*"]
        )
        with self.assertRaises(redis.exceptions.NoPermissionError):
            self.connect(username="reader", password="secret").set("k", "v")

    def test_a_script_is_loaded_again_after_a_flush(self):
        add = self.redis.register_script("return redis.call('INCRBY', KEYS[1], ARGV[1])")
        self.assertEqual(add(["total"], [2]), 2)
        self.redis.script_flush()
        self.assertEqual(add(["total"], [3]), 5)

    def test_a_subscriber_gets_messages_and_can_ping(self):
        with self.redis.pubsub() as subscriber:

            def receive():
                message = subscriber.get_message(timeout=PATIENCE_SECONDS)
                return message["type"], message["channel"], message["data"]

            subscriber.psubscribe("room.*")
            self.assertEqual(receive(), ("psubscribe", "room.*", 1))
            self.assertEqual(self.redis.publish("room.7", "héllo"), 1)
            self.assertEqual(receive(), ("pmessage", "room.7", "héllo"))
            subscriber.ping("alive")
            self.assertEqual(receive(), ("pong", None, "alive"))

    def test_iterators_reach_every_element(self):
        names = {f"name:{i}": i for i in range(700)}
        self.redis.mset(names)
        self.redis.hset("hash", mapping=names)
        self.redis.sadd("set", *names)
        self.redis.zadd("zset", names)
        self.assertEqual(set(self.redis.scan_iter("name:*")), set(names))
        self.assertEqual(set(self.redis.sscan_iter("set")), set(names))
        self.assertEqual({k: int(v) for k, v in self.redis.hscan_iter("hash")}, names)
        self.assertEqual(dict(self.redis.zscan_iter("zset")), names)

    def test_an_abandoned_stream_entry_is_claimed(self):
        self.redis.xgroup_create("orders", "packers", mkstream=True)
        entry = (self.redis.xadd("orders", {"item": "tea"}), {"item": "tea"})
        self.assertEqual(
            self.redis.xreadgroup("packers", "gone", {"orders": ">"}), [["orders", [entry]]]
        )
        self.assertEqual(self.redis.xautoclaim("orders", "packers", "heir", 0)[1], [entry])
        [pending] = self.redis.xpending_range("orders", "packers", "-", "+", 10)
        self.assertEqual((pending["consumer"], pending["times_delivered"]), ("heir", 2))
        self.assertEqual(self.redis.xinfo_stream("orders")["last-entry"], entry)
        [group] = self.redis.xinfo_groups("orders")
        self.assertEqual((group["consumers"], group["pending"], group["lag"]), (2, 1, 0))

    def test_reports_parse(self):
        client = self.connect(db=3, client_name="auditor")
        client.set("kept", 1)
        client.set("fleeting", 1, ex=100)
        info = client.info()
        self.assertRegex(info["redis_version"], r"^8\.\d+\.\d+$")
        self.assertEqual((info["db3"]["keys"], info["db3"]["expires"]), (2, 1))
        own = client.client_info()
        self.assertEqual((own["id"], own["db"]), (client.client_id(), 3))
        self.assertIn("auditor", [row["name"] for row in self.redis.client_list()])
        mset = client.command()["mset"]
        self.assertEqual((mset["arity"], mset["last_key_pos"], mset["step_count"]), (-3, -1, 2))
