"""Redirections: keys of this node, of others and of open slots, alone, in MULTI and in scripts.

It runs only with --cluster. The tags b and f are the first node's, c the second's, a the third's.
"""

from cluster import node_alias
from comparison import unordered
from family import DIRECT_ONLY, NEVER_BLOCKING, Family, Rule

SCRIPT = "return redis.call(unpack(ARGV))"
TWO_CALLS = "redis.call('GET', ARGV[1]) return redis.call('GET', ARGV[2])"
SHEBANGS = ("", "#!lua\n", "#!lua flags=allow-cross-slot-keys\n", "#!lua flags=no-cluster\n")

FAMILY = Family(
    setup=["SET <own> v", "SET <own> v"],
    terms={
        "own": ["{b}1", "{b}2", "{b}3", "b"],
        "imported": ["{a}1", "{a}2"],
        "k": "6: <own> | 3: <imported> | <odd>",
        "odd": ["f", "c", "{f}{b}", "{}b", "{b", ""],
        "node": [node_alias(1), node_alias(2), "unknown"],
        "script": [shebang + SCRIPT for shebang in SHEBANGS],
        "two_calls": [shebang + TWO_CALLS for shebang in SHEBANGS],
        "by": ["{b}*", "{b}1", "{f}*", "*{b}", "{b*}", "x*", "#", "{b}*->f", "{}*", "b"],
        "slot": "3300 | 15495 | 0 | 16384 | -1 | x",
    },
    rules=[
        Rule("SET <k> v | GET <k> | DEL <k> | EXISTS <k>{1,3} | MGET <k>{1,3}", weight=10),
        Rule("MSET (<own> v){1,2} | MGET <imported>{2,2} | RENAME <k> <k>", weight=4),
        Rule("SORT <own> (BY|GET) <by> | SORT_RO <own> GET <by> | SORT <k> STORE <k>", weight=2),
        Rule("BLPOP <k> <k> 0", modes=NEVER_BLOCKING),
        "SPUBLISH <k> hello | PUBLISH <k> hello",
        "SELECT (0|1|-1) | SWAPDB 0 (0|1) | MOVE <k> (0|1) | COPY <own> <own> DB (0|1)",
        "CLUSTER KEYSLOT <k> | CLUSTER COUNTKEYSINSLOT <slot> | DBSIZE",
        Rule("CLUSTER GETKEYSINSLOT <slot> (0|9|-1)", unordered),
        *(
            Rule(text, weight=weight, modes=DIRECT_ONLY, garble=False)
            for text, weight in {
                "CLUSTER SETSLOT 3300 MIGRATING <node> | CLUSTER SETSLOT 3300 IMPORTING <node>": 2,
                "CLUSTER SETSLOT 15495 IMPORTING <node> | CLUSTER SETSLOT 15495 MIGRATING <node>": 2,
                # Redis hides the keys of an import that was given up.
                "CLUSTER SETSLOT 3300 STABLE": 1,
                "ASKING": 10,
                "READONLY | READWRITE | WATCH <k>{1,2} | UNWATCH": 1,
                # Redis looks for the keys of an open slot in the slot that a script has declared, so
                # here a script that declares keys uses no other open slot.
                "EVAL <script> 0 (GET <k>|SET <k> v|MGET <k> <k>)": 2,
                "EVAL <script> (1|2 <k>) <own> (GET <own>|SET <own> v|MGET <own> (<own>|f))": 2,
                "EVAL <script> 1 <imported> (GET <imported>|MGET <imported> <imported>)": 1,
                "EVAL <two_calls> (0|1 <own>) (<own>|f|c) (<own>|f|c)": 2,
            }.items()
        ),
    ],
)
