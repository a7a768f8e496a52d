"""Lists. The order of their items is always specified."""

from family import DIRECT_ONLY, NEVER_BLOCKING, Family, Rule
from vocabulary import between

FAMILY = Family(
    config={"list-max-listpack-size": ["-2", "-2", "-1", "1", "3"]},
    terms={
        "item": "30: <member> | <long_item>",
        "long_item": lambda rng: "z" * rng.choice([254, 255, 256, 2000, 9000]),
        "wide": between(-300, 300),
        "index": "5: <int> | <wide>",
        "narrow_index": "9: <small> | 3: <wide> | 2147483647 | <bad_int>",
        "side": "20: LEFT | 20: RIGHT | left | UP",
        "pop": "(9: #<list>{1,3} | <int> <list>) <side> [COUNT <count>] (19: |COUNT 1)",
    },
    rules=[
        Rule("(LPUSH|RPUSH) <list> <item>{1,6}", weight=6),
        "(LPUSH|RPUSH) <list> (4: <item>{12} | <item>{100,300})",
        "(LPUSHX|RPUSHX) <list> <item>{1,3}",
        Rule("(LPOP|RPOP) <list> [<count>]", weight=2),
        "LLEN <list>",
        "LINDEX <list> <index>",
        # In a short list, Redis cuts this index to 32 bits.
        Rule("LSET <list> <narrow_index> <item>", weight=2, garble=False),
        Rule("LRANGE <list> <index> <index>", weight=2),
        "LRANGE <list> 0 -1",
        "LTRIM <list> <index> <index>",
        Rule("LINSERT <list> (9: BEFORE|9: AFTER|AROUND) <item> <item>", weight=2),
        Rule("LREM <list> <int> <item>", weight=2),
        Rule("LPOS <list> <item> ~([RANK <int>] [COUNT <count>] [MAXLEN <count>])", weight=3),
        "LMOVE <list> <list> <side> <side>",
        "RPOPLPUSH <list> <list>",
        "LMPOP <pop>",
        Rule("(BLPOP|BRPOP) <list>{1,3} <timeout>", modes=NEVER_BLOCKING),
        Rule("BLMOVE <list> <list> <side> <side> <timeout>", modes=NEVER_BLOCKING),
        Rule("BRPOPLPUSH <list> <list> <timeout>", modes=NEVER_BLOCKING),
        Rule("BLMPOP <timeout> <pop>", modes=NEVER_BLOCKING),
        Rule(
            "RPUSH <list=l> a ; ((BLPOP|BRPOP) missing $l <timeout>"
            "| BLMOVE $l <list> <side> <side> <timeout> | BRPOPLPUSH $l <list> <timeout>"
            "| BLMPOP <timeout> 2 missing $l <side> [COUNT <count>])",
            modes=DIRECT_ONLY,
        ),
    ],
)
