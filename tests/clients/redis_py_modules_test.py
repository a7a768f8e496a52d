"""redis-py's JSON and Bloom filter clients."""

import redis
from server import ServerTest


class JsonTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.json = self.redis.json()
        self.order = {
            "customer": "Zoë",
            "paid": False,
            "lines": [{"item": "tea", "price": 3.5}, {"item": "pot", "price": 20}],
        }
        self.json.set("order", "$", self.order)

    def test_legacy_paths_give_one_value(self):
        self.assertEqual(self.json.get("order"), self.order)
        self.assertEqual(self.json.numincrby("order", ".lines[1].price", 2), 22)
        self.assertIs(self.json.toggle("order", ".paid"), True)
        self.assertEqual(self.json.arrpop("order", ".lines", 0), {"item": "tea", "price": 3.5})
        self.assertEqual(self.json.objkeys("order"), ["customer", "paid", "lines"])
        self.assertEqual(self.json.type("order"), "object")
        with self.assertRaisesRegex(redis.ResponseError, "Path does not exist"):
            self.json.get("order", ".address")

    def test_json_paths_give_every_match(self):
        self.assertEqual(self.json.get("order", "$.lines[?(@.price > 5)].item"), ["pot"])
        self.assertEqual(self.json.numincrby("order", "$..price", 1), [4.5, 21])
        self.assertEqual(self.json.strappend("order", "s", "$..item"), [4, 4])
        self.assertEqual(self.json.arrappend("order", "$.*", {}), [None, None, 3])
        self.assertEqual(self.json.mget(["order", "none"], "$..item"), [["teas", "pots"], None])
        self.assertEqual(self.json.delete("order", "$..price"), 2)

    def test_a_pipeline(self):
        pipe = self.json.pipeline()
        pipe.set("order", ".note", "gift", nx=True)
        pipe.get("order", ".note")
        pipe.clear("order", ".lines")
        self.assertEqual(pipe.execute(), [True, "gift", 1])


class BloomTest(ServerTest):
    def test_a_filter_scales(self):
        bloom = self.redis.bf()
        self.assertTrue(bloom.create("seen", 0.001, 2, expansion=4))
        self.assertEqual(bloom.add("seen", "a"), 1)
        self.assertEqual(bloom.madd("seen", "a", "b", "c"), [0, 1, 1])
        self.assertEqual(bloom.mexists("seen", "c", "d"), [1, 0])
        info = bloom.info("seen")
        self.assertEqual((info.capacity, info.filterNum, info.insertedNum), (10, 2, 3))

    def test_a_filter_moves_in_chunks(self):
        bloom = self.connect(decode_responses=False).bf()
        bloom.insert("seen", ["a", "b"], capacity=1000, error=0.01, noScale=True)
        iterator, chunk = bloom.scandump("seen", 0)
        while iterator != 0:
            bloom.loadchunk("copy", iterator, chunk)
            iterator, chunk = bloom.scandump("seen", iterator)
        self.assertEqual(bloom.mexists("copy", "a", "b", "c"), [1, 1, 0])

    def test_the_modules_are_found(self):
        for modules in (self.redis.module_list(), self.redis.info("modules")["modules"]):
            self.assertEqual([module["name"] for module in modules], ["bf", "ReJSON"])
