"""SORT and SORT_RO.

Redis leaves open the order of a set that is not sorted, and of elements whose BY values are equal
under ALPHA. So only lists and sorted sets go unsorted, and every element has a name of its own.
"""

from family import Family, Rule

ELEMENTS = [*"123456", "-2", "2.5", "1e1", "a", "b"]

FAMILY = Family(
    setup=[
        "SET string:0 a",
        "MSET " + " ".join(f"name_{e} n{index * 7 % 11}" for index, e in enumerate(ELEMENTS)),
    ],
    terms={
        "number": ELEMENTS[:-2],
        "element": "30: <number> | a | b",
        "ordered": "4: list:1 | 4: zset:1 | string:0 | missing",
        "source": "2: <ordered> | set:1",
        "weight": "9: <small> | 2: <fraction> | <float>",
        "weight_key": [f"w_{element}" for element in ELEMENTS],
        "hash_key": [f"h_{element}" for element in ELEMENTS],
        "lookup": ["#", "w_*", "name_*", "h_*->f", "h_*->g", "h_*->", "h_*", "w_*->f", "w_1", "*"],
        "limit": "LIMIT <int> <int>",
        "options": "~([ASC|DESC] [<limit>] (GET <lookup>){0,2} (3: |STORE (stored|string:1)))",
        "sort": "4: SORT | SORT_RO",
    },
    rules=[
        Rule("RPUSH list:1 <element>{1,3}", weight=2, garble=False),
        Rule("SADD set:1 <element>{1,3}", garble=False),
        Rule("ZADD zset:1 (<small> <element>){1,3}", garble=False),
        "LTRIM list:1 -6 -1 | SREM set:1 a b | ZREM zset:1 a b",
        Rule("SET <weight_key> <weight>", weight=2),
        Rule("HSET <hash_key> (f|g) <weight>", weight=2),
        "DEL <weight_key> <hash_key>",
        Rule("<sort> <source> ~([ALPHA] <options>)", weight=4),
        Rule("<sort> <source> ~((BY (w_*|'h_*->f')) <options>)", weight=4, garble=False),
        Rule("<sort> <source> ~(ALPHA (BY name_*) <options>)", weight=2, garble=False),
        Rule("<sort> <ordered> ~([ALPHA] (BY nosort) <options>)", weight=3),
        Rule("SORT set:1 BY nosort [DESC] [<limit>] STORE stored", garble=False),
        "LRANGE stored 0 -1",
    ],
)
