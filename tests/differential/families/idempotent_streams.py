"""XADD IDMP and its commands. Each stream's last ID is far ahead, so none comes from the clock."""

from families.streams import described
from family import Family, Rule
from vocabulary import SETUP

AHEAD = 4_100_000_000_000

FAMILY = Family(
    config={"stream-idmp-duration": ["100", "5000"], "stream-idmp-maxsize": ["100", "1", "3"]},
    setup=[*SETUP, f"XADD log:0 {AHEAD} a 1", f"XADD log:1 {AHEAD} a 1"],
    terms={
        "log": "log:0 | log:1",
        "any_key": "9: <log> | <key>",
        "pid": "5: p | 3: q | 'a\0b' | ''",
        "iid": "9: <letter> | <odd_text>",
        "once": "2: IDMP <pid> <iid> | IDMPAUTO <pid>",
        "fields": "((a|b|ab) (1|b1|'')){1,3}",
        "entry": lambda rng: f"{AHEAD}-{rng.randrange(12)}",
        "duration": "5: 100 | 3: 86400 | 0 | 86401 | <bad_int>",
        "size": "9: <positive> | 100 | 10000 | 0 | 10001 | <bad_int>",
    },
    rules=[
        Rule("XADD <log> ~(<once> (5: | MAXLEN <positive>)) * <fields>", weight=12, garble=False),
        Rule(
            "XADD <any_key> NOMKSTREAM <once>{1,2} (4: * | 1-* | <entry>) [<fields>]", garble=False
        ),
        "XCFGSET <any_key> (IDMP-DURATION <duration> | IDMP-MAXSIZE <size>){0,2}",
        Rule("XIDMPRECORD <any_key> <pid> <iid> (9: <entry> | x)", weight=3),
        Rule("XINFO STREAM <log> [FULL]", described, weight=3),
        "XDEL <log> <entry>",
        Rule("COPY <log> <log> REPLACE", garble=False),
    ],
)
