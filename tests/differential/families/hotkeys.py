"""HOTKEYS. Its figures are measured, so only its options and the shape of its report are compared."""

from comparison import after
from family import DIRECT_ONLY, Family, Rule
from resp import Reply


def names_and_kinds(reply: Reply) -> list[tuple[bytes, Reply | bytes]]:
    items = reply.items[0].items if reply.items else ()
    return [
        (name.text, value if name.text == b"selected-slots" else value.kind)
        for name, value in zip(items[::2], items[1::2], strict=True)
    ]


FAMILY = Family(
    setup=["HOTKEYS STOP", "HOTKEYS RESET"],
    terms={
        "metrics": "METRICS (9: #(3: CPU | 3: net | junk){1,2} | <int> CPU)",
        "option": "COUNT <count> | DURATION (9: <far_seconds> | 0) | SAMPLE <count> | <slots>",
        "slots": "SLOTS #(3: 1 | 3: 2 | 3: 7 | 16383 | 16384){1,3}",
    },
    rules=[
        Rule("HOTKEYS START <metrics> <option>{0,2}", weight=3, modes=DIRECT_ONLY),
        Rule("HOTKEYS (3: STOP | RESET)", weight=3, modes=DIRECT_ONLY),
        Rule("HOTKEYS GET", after(names_and_kinds), modes=DIRECT_ONLY),
        "GET <string>",
    ],
)
