"""Arrays, with rings, searches and regular expressions."""

from random import Random

from comparison import after
from family import Family, Rule
from resp import Reply
from vocabulary import SETUP, between

# The fields of ARINFO that describe Redis's own directory and slices.
LAYOUT = (b"directory-size", b"super-dir-entries", b"dense-", b"sparse-", b"avg-")

# Each anchor is tied to a character, since Redis takes an optional anchor for a required one.
REGEX_PARTS = (
    *"aaabbbAB1 _..||(())**++??",
    *("{2}", "{1,2}", "{,1}", "{2,}", "{0}", "{3,1}", "{300}", "{a", "}", "(?:", "(?i:", "(a|b)"),
    *("[ab]", "[^a]", "[a-c]", "[]a]", "[b-a]", "[[:upper:]]", "[^[:alpha:]]", "[[:x:]]", "["),
    *(r"\d", r"\w", r"\W", r"\s", r"\.", r"\x31", r"\1"),
    *("(^a)", "(^.)", "(.$)", r"(\b.)", r"(\B.)", r"(\<.)", r"(.\>)", r"\Q.\E."),
)


def without_layout(reply: Reply) -> Reply:
    items = list(reply.items)
    for at in range(0, len(items), 2):
        if items[at].text.startswith(LAYOUT):
            items[at + 1] = Reply(items[at + 1].kind)
    return reply._replace(items=tuple(items))


def a_regex(rng: Random) -> str:
    return "".join(rng.choices(REGEX_PARTS, k=rng.randint(0, 5)))


FAMILY = Family(
    config={"array-slice-size": ["4096", "256"]},
    setup=[*SETUP, "ARINSERT array:0 <item>{1,9}", "ARSET words 0 <word>{12}"],
    terms={
        "array": "6: array:0 | 6: array:1 | <key>",
        "near": between(0, 14),
        "index": "20: <near> | 3: <far> | <odd_index>",
        "far": ["255", "256", "257", "4095", "4096", "100000000", str(2**63), str(2**64 - 2)],
        "odd_index": [
            "-1",
            "",
            "x",
            "+1",
            "01",
            " 1",
            "-0",
            "1\0",
            "-",
            str(2**64 - 1),
            str(2**64),
        ],
        "range": "3: <index> <index> | 0 18446744073709551614 | 18446744073709551614 0",
        "bound": "3: <index> | - | +",
        "item": "3: <value> | 2: <small> | <word> | <wide>",
        "wide": [str(sign * 2**45 + step) for sign in (1, -1) for step in (-1, 0)] + ["123456"],
        "word": lambda rng: "".join(rng.choices("aaabbcAB1 _.", k=rng.randrange(7))),
        "regex": a_regex,
        "test": "(EXACT|MATCH) (<item>|<letter>) | GLOB <pattern> | RE (a|'^.$'|'[0-9]'|'('|'')",
        "size": "12: <positive> | 20 | <int>",
    },
    rules=[
        Rule("ARSET <array> <index> <item>{1,4}", weight=3),
        Rule("ARMSET <array> (<index> <item>){1,3}", weight=2),
        Rule("ARINSERT <array> <item>{1,3}", weight=2),
        Rule("ARRING <array> <size> <item>{1,4}", weight=3),
        "ARSEEK <array> <index>",
        Rule("ARDEL <array> <index>{1,3}", weight=2),
        "ARDELRANGE <array> (<index> <index>){1,2}",
        "ARGET <array> <index>",
        "ARMGET <array> <index>{1,4}",
        "ARGETRANGE <array> (9: <near> <near> | 250 260 | <odd_index> 3 | 0 1000000)",
        Rule("ARSCAN <array> <range> [LIMIT <count>]", weight=2),
        Rule("ARLASTITEMS <array> <count> [REV]", weight=2),
        "(ARLEN|ARCOUNT|ARNEXT|TYPE|OBJECT ENCODING) <array>",
        Rule("ARINFO <array> [FULL]", after(without_layout)),
        Rule("AROP <array> <range> (SUM|MIN|MAX|AND|OR|XOR|USED|MATCH <item>)", weight=4),
        Rule(
            "ARGREP <array> <bound> <bound> "
            "~(<test>{1,3} [AND|OR] [LIMIT <count>] [WITHVALUES] [NOCASE])",
            weight=4,
        ),
        Rule("ARGREP words - + RE <regex> [NOCASE]", weight=8, garble=False),
        "COPY <array> array:1 REPLACE",
    ],
)
