"""Sets. Only those that stay packed in Redis have an order, so they have keys of their own."""

from comparison import after, same_shape, scanned, sort_items, unordered
from family import Family, Rule
from resp import Reply
from vocabulary import between


def without_members(reply: Reply) -> Reply:
    text = reply.text if reply.kind == b":" else b""
    return Reply(reply.kind, text, tuple(map(without_members, reply.items)))


FAMILY = Family(
    config={"set-max-intset-entries": ["512", "512", "40"]},
    terms={
        "element": "4: <member> | 3: <small> | <edge_int> | <any_member>",
        "any_member": lambda rng: f"m{rng.randrange(400)}",
        "wide": between(-300, 300),
        "packed": "packed:1 | packed:2",
        "short": "8: <small> | 2: <edge_int> | <letter>",
        "picks": "6: <small> | <wide> | 4611686018427387904 | -9223372036854775808 | <bad_int>",
    },
    rules=[
        Rule("SADD <set> <element>{1,6}", weight=6),
        "SADD <set> (3: <small>{1,9} | <wide>{50,200} | <any_member>{100,250})",
        Rule("SREM <set> <element>{1,4}", weight=2),
        "SCARD <set>",
        "SISMEMBER <set> <element>",
        "SMISMEMBER <set> <element>{1,4}",
        Rule("SMOVE <set> <set> <element>", weight=2),
        Rule("SMEMBERS <set>", unordered),
        Rule("(SINTER|SUNION|SDIFF) <set>{1,4}", unordered, weight=3),
        Rule("(SINTERSTORE|SUNIONSTORE|SDIFFSTORE) <set> <set>{1,3}", weight=2),
        "SINTERCARD (9: #<set>{1,3} | <int> <set>) [LIMIT <count>] (9: |LIMIT <count>)",
        Rule("SRANDMEMBER <set> [<picks>] (19: |1)", same_shape, garble=False),
        Rule("SPOP <set> (100000|0|-1|<bad_int>|1 1)", unordered, garble=False),
        Rule(
            "SUNIONSTORE popped <set> ; SPOP popped [<count>|<wide>] ; SCARD popped ; DEL popped",
            after(without_members),
            garble=False,
        ),
        Rule(
            "SSCAN <set> (19: 0|x) ~([MATCH <pattern>] (COUNT (19: 10000|0|x))) (19: |NOVALUES|a)",
            scanned(sort_items),
            garble=False,
        ),
        Rule(
            "(2: SADD|SREM) <packed=p> <short>{1,3} ;"
            "(SMEMBERS $p | SSCAN $p 0 | SRANDMEMBER $p 99)",
            weight=2,
            garble=False,
        ),
        Rule("SINTER <packed>{1,2}", garble=False),
    ],
)
