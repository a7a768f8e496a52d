"""Streams and consumer groups. No ID comes from the clock, and no choice depends on timing."""

from random import Random

from comparison import after
from family import NEVER_BLOCKING, Family, Rule
from resp import Reply
from vocabulary import SETUP, between

NOT_SHARED = b"radix-tree-nodes"  # Of Redis's own index.
TIMES = (b"idle", b"inactive", b"seen-time", b"active-time")


def is_id(reply: Reply) -> bool:
    return reply.kind == b"$" and reply.text.replace(b"-", b"", 1).isdigit()


def blank(time: Reply) -> Reply:
    return time if time.text == b"-1" else time._replace(text=b"")


def untimed(reply: Reply) -> Reply:
    """Blanks the time in each record of a pending entry: an ID first, a time and a count last."""
    items = [untimed(item) for item in reply.items]
    if len(items) in (3, 4) and is_id(items[0]) and items[-1].kind == items[-2].kind == b":":
        items[-2] = blank(items[-2])
    return reply._replace(items=tuple(items))


def shared_fields(reply: Reply) -> Reply:
    items = [shared_fields(item) for item in reply.items]
    if len(items) % 2 or not any(name.text in (b"length", b"name") for name in items[::2]):
        return reply._replace(items=tuple(items))
    kept: list[Reply] = []
    for name, value in zip(items[::2], items[1::2], strict=True):
        if name.text != NOT_SHARED:
            kept += [name, blank(value) if name.text in TIMES else value]
    return Reply(reply.kind, b"", tuple(kept))


def an_id(rng: Random) -> str:
    ms = rng.choice((1, 1, 1, 2, 2, 3, 4))
    return f"{ms}-{rng.randrange(rng.choice((4, 12, 30)))}" if rng.random() < 0.9 else str(ms)


def long_text(rng: Random) -> str:
    return "v" * rng.choice((20, 63, 64, 126, 200, 1000, 4095, 4096))


timeless = after(untimed)
described = after(lambda reply: untimed(shared_fields(reply)))

FAMILY = Family(
    config={
        "stream-node-max-entries": ["100", "2", "3", "5", "0"],
        "stream-node-max-bytes": ["4096", "4096", "80", "200", "0"],
    },
    setup=[
        *SETUP,
        "(XADD stream:0 1-* <fields> ;){0,8}",
        "(XADD stream:1 1-* <fields> ;){0,12}",
        "XGROUP CREATE stream:0 g 0 MKSTREAM",
        "XGROUP CREATE stream:1 g 0 MKSTREAM",
        "[XGROUP CREATE stream:1 h 0]",
        "[XCLAIM stream:1 g ann 0 <early>{1,8} TIME <positive> FORCE JUSTID]",
    ],
    terms={
        "stream": "5: stream:0 | 12: stream:1 | stream:2 | <key>",
        "group": "8: g | 3: h | (STREAMS | '' | 'a\0b')",
        "consumer": "4: ann | 4: bob | ''",
        "an_id": an_id,
        "early": lambda rng: f"1-{rng.randrange(8)}",
        "id": "20: <an_id> | 10: <early> | <odd_id>",
        "odd_id": [
            *("0", "0-0", "0-1", "-", "+", "$", ">", "", "x", "1-", "-1", "1-1-1", "1-x", "(1"),
            *(" 1", "+1-+2", "01-02", "1--0", "1--1", "1\0x", "1-*", "0" * 127 + "1", "0" * 127),
            *(f"1-{2**64 - 1}", f"{2**64 - 1}-{2**64 - 1}", f"{2**64}", f"1-{2**64}"),
        ],
        "new_id": "9: 1-* | 5: 2-* | 2: 3-* | 4-* | 0-* | 3: <id>",
        "fields": "6: a <datum> | 2: a <datum> b <datum> | (<member> <datum>){1,3}",
        "datum": "9: <small> | 2: <edge_int> | <thousands> | <value> | <long_text>",
        "thousands": between(-40_000, 40_000),
        "long_text": long_text,
        "bound": "6: <id> | 2: <open>",
        "open": lambda rng: "(" + rng.choice((an_id(rng), an_id(rng), "0-0", "-", "+", "")),
        "range": "3: - + | 2: <bound> + | 2: - <bound> | 3: <bound> <bound>",
        "references": "KEEPREF | DELREF | 2: ACKED",
        "length": "9: <up_to_20> | <count>",
        "up_to_20": between(0, 20),
        "trim": "MAXLEN <exactness> <length> | MINID <exactness> <id>",
        "exactness": "2: | = | 3: '~'",
        "limit": "4: | LIMIT <count>",
        "ids": "IDS (19: #<id>{1,4} | <int> <id>)",
        # Every entry has been idle for no time, or since 1970.
        "min_idle": "4: 0 | 3: 1000000 | -1 | 9223372036854775807 | <bad_int>",
        "claim_options": "~([FORCE] [JUSTID] [RETRYCOUNT <small>] (3: | LASTID <id>) [<when>])",
        "when": "5: TIME <positive> | TIME (-1 | 4100000000000 | x) | IDLE (-1 | 0 | x)",
        "position": "6: '>' | 2: 0 | <id>",
        "after": "3: <id> | 0 | '$' | +",
        "reader": "GROUP <group> <consumer>",
    },
    rules=[
        Rule("XADD <stream> <new_id> <fields>", weight=10),
        Rule(
            "XADD <stream> ~([NOMKSTREAM] [<references>] <trim> <limit>) <new_id> <fields>",
            weight=2,
        ),
        Rule("XTRIM <stream> ~([<references>] <trim> <limit>)", weight=3),
        Rule("XDEL <stream> <id>{1,3}", weight=2),
        Rule("XDELEX <stream> ~([<references>] <ids>)", weight=2),
        "XSETID <stream> <id> ~([ENTRIESADDED <length>] [MAXDELETEDID <id>])",
        "XLEN <stream>",
        "XRANGE <stream> <range> [COUNT <count>]",
        "XREVRANGE <stream> (+ - | <bound> - | + <bound> | <bound> <bound>) [COUNT <count>]",
        "XREAD [COUNT <count>] STREAMS (<stream> <after> | <stream>{2} <after>{2})",
        Rule("XREAD BLOCK (4: 1 | -1 | x) STREAMS <stream> <after>"),
        Rule("XREAD BLOCK 0 STREAMS <stream> <after>", modes=NEVER_BLOCKING),
        "XGROUP CREATE <stream> <group> (<id> | 0 | '$') ~([MKSTREAM] [ENTRIESREAD <int>])",
        "XGROUP SETID <stream> <group> (<id> | 0 | '$') [ENTRIESREAD <int>]",
        "XGROUP (3: CREATECONSUMER <stream> <group> <consumer> | DESTROY <stream> <group>)",
        "XGROUP DELCONSUMER <stream> <group> <consumer>",
        Rule(
            "XREADGROUP ~(<reader> (| 3: COUNT <count>) (4: | NOACK) (9: | BLOCK 1)) "
            "STREAMS (4: <stream> <position> | <stream>{2} <position>{2})",
            weight=6,
        ),
        Rule(
            "XREADGROUP ~(<reader> [COUNT <count>] [NOACK] CLAIM (9: 1000000 | -1 | x)) "
            "STREAMS (4: <stream> <position> | <stream>{2} <position>{2})",
            timeless,
            weight=3,
        ),
        Rule("XACK <stream> <group> <id>{1,4}", weight=2),
        Rule("XACKDEL <stream> <group> ~([<references>] <ids>)", weight=2),
        Rule(
            "XNACK <stream> <group> (SILENT|FAIL|FATAL) ~(<ids> [FORCE] (3: | RETRYCOUNT <int>))",
            weight=4,
        ),
        "XPENDING <stream> <group>",
        Rule("XPENDING <stream> <group> [IDLE <min_idle>] <range> <length> [<consumer>]", timeless),
        Rule("XCLAIM <stream> <group> <consumer> <min_idle> <id>{1,4} <claim_options>", weight=4),
        Rule(
            "XAUTOCLAIM <stream> <group> <consumer> <min_idle> (- | <bound>) "
            "~([COUNT <count>] [JUSTID])",
            weight=2,
        ),
        Rule("XINFO STREAM <stream> [FULL [COUNT <int>]]", described, weight=3),
        Rule("XINFO GROUPS <stream>", weight=2),
        Rule("XINFO CONSUMERS <stream> <group>", described),
        "COPY <stream> stream:2 REPLACE",
    ],
)
