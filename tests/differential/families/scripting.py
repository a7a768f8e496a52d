"""Scripts and functions: conversions, the script libraries, the cache and the registry."""

import hashlib
from collections.abc import Callable, Sequence
from random import Random

from comparison import after
from family import NO_SCRIPT, Family, Rule
from resp import Reply

NUMBERS = (
    "0 1 -1 3 7.9 -7.9 0.1 1/3 127 128 -33 255 256 -129 65536 2^31 -2^31-1 2^32 2^53 2^63 -2^63 "
    "7365503675547648 1e15 1e21 1e100 1e-7 1/0 -1/0"
).split()
STRINGS = ("''", "'a'", "'OK then'", "'12'", r"'a\r\nb'", r"'\0\255/\"'", "('x'):rep(40)")
TAGS = ("ok", "err", "double", "big_number", "other")
PATTERN_PARTS = (
    "a a b c . . %a %d %s %W %p %x [ab] [^a] [a-c] [%d_] []] * * + - - ? ( ) () (.) (a*) (.-) "
    "%1 %b() %f[a] %f[%W] ^ $ % [ %."
).split()
JSON_PARTS = r"""[ [ ] ] { } : , , "a" "b": 1 -2.5e3 01 0x1F +1 - 1. null true false nan -inf tru
    "\u00e9\n" "\ud83d\ude00" "\ud800" "\x" " [] {} {"a": [1,""".split()
FORMAT_PARTS = "b B h H l L T i I i3 I1 i8 f d x s c c2 c0 < > ! !2 !3 z".split()
MSGPACK_BYTES = b"\x00\x01\x01\x02a\x7f\x80\x81\x90\x91\x92\xa0\xa1\xff" + bytes(range(0xC0, 0xE0))
CACHED = ("return 1", "return {KEYS, ARGV}", "#!lua flags=no-writes\nreturn redis.call('del', 'k')")

# Turns any values into one text. The order of a table's keys is not specified.
SHOW = """local function show(v)
  if type(v) == 'string' then return ('%q'):format(v) end
  if type(v) ~= 'table' then return v ~= v and 'nan' or tostring(v) end
  local parts = {}
  for k, item in pairs(v) do parts[#parts + 1] = show(k) .. '=' .. show(item) end
  table.sort(parts)
  return '{' .. table.concat(parts, ',') .. '}'
end
"""


def lua_value(rng: Random, depth: int = 2) -> str:
    """Its tables have one key at most beside their array part, so their order is fixed."""
    kind = rng.randrange(9 if depth else 3)
    if kind < 3:
        return rng.choice((NUMBERS, STRINGS, ("true", "false", "nil", "cjson.null"))[kind])
    inner = lua_value(rng, depth - 1)
    if kind < 6:
        return "{" + ", ".join(lua_value(rng, depth - 1) for _ in range(rng.randrange(4))) + "}"
    if kind == 6:
        return f"{{{rng.choice(TAGS)} = {inner}}}"
    if kind == 7:
        return f"{{{rng.choice(('map', 'set'))} = {{[{rng.choice(STRINGS)}] = {inner}}}}}"
    return f"{{verbatim_string = {{format = 'txt', string = {inner}}}}}"


def shown(expressions: Sequence[str]) -> Callable[[Random], str]:
    """A script that shows an expression's values. Each @ is any value, and each ? a number."""

    def script(rng: Random) -> str:
        code = "".join(
            lua_value(rng) if c == "@" else rng.choice(NUMBERS) if c == "?" else c
            for c in rng.choice(expressions)
        )
        return f"{SHOW}return show{{{code}}}"

    return script


def joined(parts: Sequence[str], most: int) -> Callable[[Random], str]:
    return lambda rng: "".join(rng.choices(parts, k=rng.randint(0, most)))


def library(rng: Random) -> str:
    """Two libraries share one name at most, since which clash is reported is not specified."""
    title, own = rng.choice((("one", "f"), ("two", "g"), ("two", "g"), ("bad-name", "f")))
    lines = [f"#!lua name={title}"]
    for name in rng.sample((own, "H"), rng.randint(0, 2)):
        body = rng.choice(("return {k, a}", "return redis.call('incr', 'string:1')", "error('x')"))
        flags = rng.choice(("", "", "'no-writes'", "'allow-oom', 'no-cluster'", "'what'"))
        lines.append(
            f"redis.register_function{{function_name = '{name}', flags = {{{flags}}}, "
            f"callback = function(k, a) {body} end}}"
        )
    return "\n".join(lines)


def sort_libraries(reply: Reply) -> Reply:
    items = tuple(map(sort_libraries, reply.items))
    is_list_of_records = all(item.items for item in items)
    return reply._replace(items=tuple(sorted(items)) if is_list_of_records else items)


def script_rule(template: str, weight: int = 1, garble: bool = False) -> Rule:
    return Rule(template, weight=weight, modes=NO_SCRIPT, garble=garble)


FAMILY = Family(
    setup=["SET string:0 <value>"],
    terms={
        "result": lambda rng: f"redis.setresp({rng.choice('23')}) return {lua_value(rng)}",
        "encoding": shown(
            [
                "cjson.encode(@)",
                "cmsgpack.pack(@, @)",
                "cmsgpack.unpack(cmsgpack.pack(@))",
                "redis.pcall('echo', ?)",
                "redis.error_reply(@), redis.status_reply(@)",
                "bit.tobit(?), bit.bxor(?, ?), bit.rol(?, ?), bit.arshift(?, ?), bit.tohex(?, ?)",
            ]
        ),
        "matching": shown(
            [
                "ARGV[1]:find(ARGV[2])",
                "ARGV[1]:find(ARGV[2], -3)",
                "ARGV[1]:match(ARGV[2], 2)",
                "ARGV[1]:gsub(ARGV[2], '<%1%0>')",
                "ARGV[1]:gsub(ARGV[2], {a = 1, b = false}, 2)",
                "ARGV[1]:gsub(ARGV[2], function(...) return table.concat({...}, '|') end)",
                "(function(f) return {f()}, {f()}, {f()} end)(ARGV[1]:gmatch(ARGV[2]))",
            ]
        ),
        "subject": joined("aaaabbc1 _().", 10),
        "lua_pattern": joined(PATTERN_PARTS, 5),
        "json_reading": shown(["cjson.decode(ARGV[1])"]),
        "json": joined(JSON_PARTS, 5),
        "msgpack_reading": shown(
            ["cmsgpack.unpack(ARGV[1])", "cmsgpack.unpack_limit(ARGV[1], 2, 1)"]
        ),
        "msgpack": lambda rng: bytes(rng.choices(MSGPACK_BYTES, k=rng.randint(0, 7))),
        "struct_use": shown(
            [
                "struct.pack(ARGV[1], 3, -2, 300.5, '12345')",
                "struct.size(ARGV[1])",
                r"struct.unpack(ARGV[1], ('\2\0\1\128ab\0\255'):rep(3))",
            ]
        ),
        "format": joined(FORMAT_PARTS, 4),
        "cached": [*CACHED, "return +", "#!lua\nreturn 2", "#!lua flags=x\n", "#!js\n"],
        "sha": [hashlib.sha1(text.encode()).hexdigest() for text in CACHED] + ["0" * 40, "x"],
        "arguments": "9: #<key>{0,2} <value>{0,2} | <int> <key>",
        "library": library,
        "function": ["f", "F", "g", "h", "missing"],
    },
    rules=[
        script_rule("EVAL <result> 0", weight=6),
        script_rule("EVAL <encoding> 0", weight=6),
        script_rule("EVAL <matching> 0 <subject> <lua_pattern>", weight=10),
        script_rule("EVAL <json_reading> 0 <json>", weight=4),
        script_rule("EVAL <msgpack_reading> 0 <msgpack>", weight=3),
        script_rule("EVAL <struct_use> 0 <format>", weight=3),
        script_rule("(EVAL|EVAL_RO) <cached> <arguments>", garble=True),
        script_rule("(EVALSHA|EVALSHA_RO) <sha> <arguments>", garble=True),
        script_rule("SCRIPT (4: LOAD <cached> | 4: EXISTS <sha>{1,3} | FLUSH [ASYNC] | KILL)"),
        script_rule("FUNCTION LOAD [REPLACE] <library>", weight=2, garble=True),
        script_rule("FUNCTION (4: DELETE (one|two|ONE) | FLUSH [SYNC] | STATS | KILL)", garble=True),
        script_rule("(FCALL|FCALL_RO) <function> <arguments>", weight=2, garble=True),
        Rule(
            "FUNCTION LIST ~([WITHCODE] [LIBRARYNAME (T*|one)])",
            after(sort_libraries),
            modes=NO_SCRIPT,
        ),
    ],
)
