"""Places, in clusters at several scales, near the poles and across the 180th meridian.

Redis leaves open the order of places at the same distance, so no two are put on the same spot.
"""

from collections.abc import Callable
from random import Random

from family import Family, Rule


def near(centre: float, limit: float) -> Callable[[Random], float]:
    def coordinate(rng: Random) -> float:
        spread = 10 ** rng.uniform(-4, 1.3)
        value = centre + rng.uniform(-spread, spread)
        return round(min(value, 2 * limit - value), 7)

    return coordinate


FAMILY = Family(
    config={"zset-max-listpack-entries": ["128", "0"]},
    setup=["SET string:0 a", "RPUSH list:0 a", "ZADD zset:0 <int> p0"],
    terms={
        "zset": "3: zset:0 | 9: zset:1 | string:0 | missing",
        "spot": "3: <lon_a> <lat_a> | <lon_b> <lat_b> | <lon> <lat>",
        "point": "15: <spot> | <odd_point>",
        "lon_a": near(13.4, 180),
        "lat_a": near(38.1, 85),
        "lon_b": lambda rng: rng.choice((1, -1)) * near(179.99, 180)(rng),
        "lat_b": lambda rng: rng.choice((1, -1)) * near(rng.choice((0, 80, 85)), 85.05)(rng),
        "lon": lambda rng: rng.uniform(-180, 180),
        "lat": lambda rng: rng.uniform(-85, 85),
        "odd_point": "(0|180|-180|180.0001|<float>) (0|85.05112878|-85.05112878|85.06|90|<float>)",
        "place": lambda rng: f"p{rng.randrange(24)}",
        "size": "15: <distance> | 0 | <float>",
        "distance": lambda rng: round(10 ** rng.uniform(0, 4.7), 2),
        "unit": "9: km | 3: m | 3: mi | 3: ft | KM | yd",
        "centre": "FROMMEMBER <place> | 2: FROMLONLAT <point>",
        "circle": "<point> <size> <unit>",
        "area": "BYRADIUS <size> <unit> | BYBOX <size> <size> <unit>",
        "order": "~([ASC|DESC] [COUNT <count> [ANY]]) (29: |ANY)",
        "extras": "~([WITHCOORD] [WITHDIST] [WITHHASH])",
        "store": "(STORE|STOREDIST) (stored|stored|list:0)",
    },
    rules=[
        Rule("GEOADD <zset> (<spot> <place>){1,5}", weight=6),
        "GEOADD <zset> (<lon_a> <lat_a> <place>){10}",
        Rule("GEOADD <zset> (NX|XX|CH){0,3} (<spot> <place>){1,2}", weight=2),
        Rule("GEOADD <zset> [<spot> <place>] <odd_point> p0", garble=False),
        "GEOPOS <zset> <place>{0,3}",
        "GEOHASH <zset> <place>{0,3}",
        "GEODIST <zset> <place> <place> [<unit>]",
        Rule("GEOSEARCH <zset> ~(<centre> <area> <order> <extras>)", weight=5),
        "GEOSEARCH <zset> ~(<centre>{0,2} <area>{0,2} [STOREDIST|<store>]) ASC",
        Rule("GEOSEARCHSTORE stored <zset> ~(<centre> <area> <order> [STOREDIST]) (9: |<extras>)"),
        "(GEORADIUS|GEORADIUS_RO) <zset> <circle> ~(<order> <extras>)",
        "(GEORADIUSBYMEMBER|GEORADIUSBYMEMBER_RO) <zset> <place> <size> <unit> ~(<order> <extras>)",
        "(9: GEORADIUS|GEORADIUS_RO) <zset> <circle> ~(<order> <store>) (9: |<extras>)",
        "GEORADIUSBYMEMBER <zset> <place> <size> <unit> ~(<order> <store>{1,2})",
        "ZRANGE stored 0 -1 WITHSCORES",
        "ZREM <zset> <place>",
    ],
)
