"""Places, in clusters at several scales, near the poles and across the 180th meridian."""

from collections.abc import Callable
from random import Random

from family import Family, Rule


def near(centre: float, limit: float) -> Callable[[Random], float]:
    def coordinate(rng: Random) -> float:
        spread = 10 ** rng.uniform(-4, 1.3)
        return max(-limit, min(limit, round(centre + rng.uniform(-spread, spread), 7)))

    return coordinate


FAMILY = Family(
    config={"zset-max-listpack-entries": ["128", "0"]},
    terms={
        "point": "9: <lon_a> <lat_a> | 3: <lon_b> <lat_b> | 3: <lon> <lat> | <odd_point>",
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
        "area": "BYRADIUS <size> <unit> | BYBOX <size> <size> <unit>",
        "order": "~([ASC|DESC] [COUNT <count> [ANY]]) (29: |ANY)",
        "extras": "~([WITHCOORD] [WITHDIST] [WITHHASH])",
        "store": "(STORE|STOREDIST) (stored|stored|<list>)",
    },
    rules=[
        Rule("GEOADD <zset> (<point> <place>){1,5}", weight=6),
        "GEOADD <zset> (<lon_a> <lat_a> <place>){10}",
        Rule("GEOADD <zset> (NX|XX|CH){0,3} (<point> <place>){1,2}", weight=2),
        "GEOPOS <zset> <place>{0,3}",
        "GEOHASH <zset> <place>{0,3}",
        "GEODIST <zset> <place> <place> [<unit>]",
        Rule("GEOSEARCH <zset> ~(<centre> <area> <order> <extras>)", weight=5),
        "GEOSEARCH <zset> ~(<centre>{0,2} <area>{0,2} [STOREDIST|<store>]) ASC",
        Rule("GEOSEARCHSTORE stored <zset> ~(<centre> <area> <order> [STOREDIST]) (9: |<extras>)"),
        "(GEORADIUS|GEORADIUS_RO) <zset> <point> <size> <unit> ~(<order> <extras>)",
        "(GEORADIUSBYMEMBER|GEORADIUSBYMEMBER_RO) <zset> <place> <size> <unit> ~(<order> <extras>)",
        "(9: GEORADIUS|GEORADIUS_RO) <zset> <point> <size> <unit> ~(<order> <store>) (9: |<extras>)",
        "GEORADIUSBYMEMBER <zset> <place> <size> <unit> ~(<order> <store>{1,2})",
        "ZRANGE stored 0 -1 WITHSCORES",
        "ZREM <zset> <place>",
    ],
)
