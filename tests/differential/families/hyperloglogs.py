"""HyperLogLog sketches, compared byte for byte."""

from family import Family, Rule

FAMILY = Family(
    config={"hll-sparse-max-bytes": ["3000", "500", "200", "30", "0"]},
    terms={
        "sketch": "4: sketch:0 | 4: sketch:1 | 4: sketch:2 | <key>",
        "element": lambda rng: rng.randbytes(rng.randrange(20)),
        # Headers that are wrong, and runs that cover too few or too many registers.
        "forged": [
            "HYLL",
            "HYLL\0" + "\0" * 11,
            "HYLL\2" + "\0" * 11 + "\x7f\xff",
            "HYLL\1" + "\0" * 10 + "\x80\x7f\xff\0",
            "HYLL\1" + "\0" * 10 + "\x80\x7f\xfe\x83",
            "HYLL\1" + "\0" * 10 + "\x80\x7f\xf0",
            "HYLL\1\0\0\0\7" + "\0" * 7 + "\x7f\xff",
        ],
    },
    rules=[
        Rule("PFADD <sketch> <member>{0,4}", weight=4),
        Rule("PFADD <sketch> (30: <element>{1,30} | <element>{200,1500})", weight=4),
        Rule("PFCOUNT <sketch>", weight=3),
        "PFCOUNT <sketch>{2,3}",
        Rule("PFMERGE <sketch>{1,4}", weight=2),
        Rule("GET <sketch>", weight=2),
        Rule("(3: DEL <sketch> | EXPIREAT <sketch> <fixed_seconds>)", garble=False),
        "SET forged <forged> ; (PFCOUNT forged [<sketch>] | PFMERGE <sketch> forged)",
    ],
)
