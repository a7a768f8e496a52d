"""redis-cli and redis-benchmark."""

import csv
import subprocess

from server import HOST, PATIENCE_SECONDS, PORT, ServerTest


class RedisToolsTest(ServerTest):
    def tool(self, program, *arguments, stdin=""):
        """The program's output. It must succeed, and warn of nothing."""
        result = subprocess.run(
            [program, "-h", HOST, "-p", str(PORT), *arguments],
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def test_scan_lists_what_a_pipe_loaded(self):
        keys = {f"row:{i}" for i in range(10_000)}
        commands = "".join(f"SET {key} value\r\n" for key in [*keys, "other"])
        report = self.tool("redis-cli", "--pipe", stdin=commands)
        self.assertIn("errors: 0, replies: 10001", report)
        self.assertEqual(set(self.tool("redis-cli", "--scan", "--pattern", "row:*").split()), keys)

    def test_resp3_maps_and_doubles_keep_their_types(self):
        replies = self.tool("redis-cli", "-3", "--no-raw", stdin="ZINCRBY z 1.5 m\nHSET h f v\n")
        self.assertEqual(replies, "(double) 1.5\n(integer) 1\n")
        self.assertEqual(self.tool("redis-cli", "--json", "HGETALL", "h"), '{"f":"v"}\n')

    def test_bigkeys_finds_the_longest_list(self):
        self.redis.rpush("short", 1)
        self.redis.rpush("long", *range(500))
        self.assertRegex(self.tool("redis-cli", "--bigkeys"), r"list found \W+long\W+ has 500 items")

    def test_the_default_benchmarks_run_without_an_error(self):
        self.redis.config_resetstat()
        report = self.tool("redis-benchmark", "-n", "500", "--csv")
        names = {row["test"] for row in csv.DictReader(report.splitlines())}
        self.assertLessEqual({"PING_INLINE", "SET", "SPOP", "ZPOPMIN", "MSET (10 keys)"}, names)
        self.assertEqual(self.redis.info("stats")["total_error_replies"], 0)
        self.assertEqual(self.redis.get("counter:__rand_int__"), "500")
