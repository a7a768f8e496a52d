"""What bench/sweep.py runs.

A case is one command, or several with semicolons between them that leave the data as it was. `{n}`
is the size of the values, `{mid}` half of it, and `{last}` one less.
"""

# Runs with ARGV[1] as the size. A server that lacks a type goes without that key.
SETUP = """
local n = tonumber(ARGV[1])
local call = redis.call
call('SET', 'str', string.rep('abcdefgh', n))
call('SET', 'str2', string.rep('hgfedcba', n))
call('MSET', 'num', 1, 'float', 1.5, 'a', 'ohmytext', 'b', 'mynewtext')
for i = 0, n - 1 do
  local m = 'm' .. i
  call('RPUSH', 'list', m)
  call('HSET', 'hash', m, i)
  call('SADD', 'set', m)
  call('SADD', 'set2', 'm' .. 2 * i)
  call('SADD', 'ints', i)
  call('SADD', 'ints2', 2 * i)
  call('ZADD', 'zset', i, m)
  call('ZADD', 'zset2', i, 'm' .. 2 * i)
  call('ZADD', 'lex', 0, m)
  call('GEOADD', 'geo', 13 + i % 149 / 100, 52 + i % 151 / 100, m)
  call('PFADD', 'hll', m)
  call('PFADD', 'hll2', i)
  call('XADD', 'stream', (i + 1) .. '-0', 'f', m)
  redis.pcall('ARSET', 'array', i, i)
end
call('XGROUP', 'CREATE', 'stream', 'g', 0)
call('XREADGROUP', 'GROUP', 'g', 'c', 'STREAMS', 'stream', '>')
return 1
"""

CASES = """
GET str
GETRANGE str 2 40
SUBSTR str 2 40
STRLEN str
SET k v
SETEX k 1000 v
PSETEX k 1000000 v
SETNX str v
GETSET k v
GETEX str PERSIST
SET t v; GETDEL t
SET t v; APPEND t w
SETRANGE str {mid} x
MGET a b str
MSET k v k2 v
MSETNX a v k3 v
MSETEX 2 k v k2 v EX 1000
INCR num
DECR num
INCRBY num 5
DECRBY num 5
INCRBYFLOAT float 0.5
INCREX num
DIGEST str
DELEX str IFEQ x
LCS a b
SETBIT str {mid} 1
GETBIT str {mid}
BITCOUNT str
BITPOS str 1 {mid}
BITOP AND d str str2
BITOP NOT d str
BITFIELD str INCRBY u8 {mid} 1
BITFIELD_RO str GET u8 {mid}
EXISTS list
TYPE list
TOUCH list
TTL list
PTTL list
EXPIRETIME list
PEXPIRETIME list
EXPIRE list 1000; PERSIST list
PEXPIRE list 1000000; PERSIST list
EXPIREAT list 4000000000; PERSIST list
PEXPIREAT list 4000000000000; PERSIST list
RENAME list t2; RENAMENX t2 list
MOVE list 1; SELECT 1; MOVE list 0; SELECT 0
COPY list d REPLACE; DEL d
COPY hash d REPLACE; DEL d
COPY set d REPLACE; DEL d
COPY zset d REPLACE; UNLINK d
COPY stream d REPLACE; DEL d
DUMP list
DUMP hash
DUMP zset
OBJECT ENCODING list
MEMORY USAGE hash
RANDOMKEY
SCAN 0
KEYS *
SORT ints
SORT_RO list ALPHA LIMIT 0 10
LPUSH list x; LPOP list
RPUSH list x; RPOP list
LPUSHX list x; BLPOP list 1
RPUSHX list x; BRPOP list 1
LPUSH list x; LMPOP 1 list LEFT
LPUSH list x; BLMPOP 1 1 list LEFT
RPOPLPUSH list list; LMOVE list list LEFT RIGHT
BRPOPLPUSH list list 1; BLMOVE list list LEFT RIGHT 1
LLEN list
LINDEX list {mid}
LSET list {mid} m{mid}
LRANGE list 0 -1
LPOS list m{mid}
LINSERT list BEFORE m{mid} x; LREM list 1 x
RPUSH list x; LTRIM list 0 {last}
HGET hash m{mid}
HMGET hash m0 m{mid} m{last}
HEXISTS hash m{mid}
HSTRLEN hash m{mid}
HLEN hash
HSET hash m{mid} 1
HMSET hash m0 1 m{mid} 1
HSETNX hash x 1; HDEL hash x
HINCRBY hash m{mid} 1
HINCRBYFLOAT hash m{last} 0.5
HGETALL hash
HKEYS hash
HVALS hash
HSCAN hash 0
HRANDFIELD hash
HRANDFIELD hash 5 WITHVALUES
HSET hash x 1; HGETDEL hash FIELDS 1 x
HSETEX hash EX 1000 FIELDS 1 m{mid} 1
HGETEX hash EX 1000 FIELDS 1 m{mid}
HEXPIRE hash 1000 FIELDS 1 m{mid}; HPERSIST hash FIELDS 1 m{mid}
HPEXPIRE hash 1000000 FIELDS 1 m{mid}
HEXPIREAT hash 4000000000 FIELDS 1 m{mid}
HPEXPIREAT hash 4000000000000 FIELDS 1 m{mid}
HTTL hash FIELDS 1 m{mid}
HPTTL hash FIELDS 1 m{mid}
HEXPIRETIME hash FIELDS 1 m{mid}
HPEXPIRETIME hash FIELDS 1 m{mid}
SADD set x; SREM set x
SADD ints -1; SREM ints -1
SISMEMBER set m{mid}
SMISMEMBER set m0 m{mid} x
SCARD set
SMEMBERS set
SMEMBERS ints
SSCAN set 0
SRANDMEMBER set
SRANDMEMBER set 5
SMOVE set set2 m1; SMOVE set2 set m1
SINTER set set2
SINTER ints ints2
SINTERCARD 2 set set2
SINTERCARD 2 ints ints2
SUNION set set2
SUNION ints ints2
SDIFF set set2
SINTERSTORE d set set2
SUNIONSTORE d set set2
SDIFFSTORE d set set2
COPY set d REPLACE; SPOP d {mid}
ZADD zset {mid}.5 x; ZREM zset x
ZINCRBY zset 0 m{mid}
ZSCORE zset m{mid}
ZMSCORE zset m0 m{mid} x
ZCARD zset
ZRANK zset m{mid}
ZREVRANK zset m{mid}
ZCOUNT zset 1 {mid}
ZLEXCOUNT lex [m1 [m5
ZRANGE zset 0 -1
ZRANGE zset 0 -1 WITHSCORES
ZREVRANGE zset 0 9
ZRANGEBYSCORE zset {mid} +inf LIMIT 0 10
ZREVRANGEBYSCORE zset {mid} -inf LIMIT 0 10
ZRANGEBYLEX lex [m2 + LIMIT 0 10
ZREVRANGEBYLEX lex [m5 - LIMIT 0 10
ZRANGESTORE d zset 0 {mid}
ZSCAN zset 0
ZRANDMEMBER zset
ZRANDMEMBER zset 5 WITHSCORES
ZADD zset -1 x; ZPOPMIN zset
ZADD zset 1e9 x; ZPOPMAX zset
ZADD zset -1 x; BZPOPMIN zset 1
ZADD zset 1e9 x; BZPOPMAX zset 1
ZADD zset -1 x; ZMPOP 1 zset MIN
ZADD zset -1 x; BZMPOP 1 1 zset MIN
ZADD zset -1 x; ZREMRANGEBYRANK zset 0 0
ZADD zset -1 x; ZREMRANGEBYSCORE zset -1 -1
ZADD lex 0 x; ZREMRANGEBYLEX lex [x [x
ZINTER 2 zset zset2
ZINTERCARD 2 zset zset2
ZUNION 2 zset zset2
ZDIFF 2 zset zset2
ZINTERSTORE d 2 zset zset2
ZUNIONSTORE d 2 zset zset2
ZDIFFSTORE d 2 zset zset2
GEOADD geo 13 52 m0
GEOPOS geo m{mid}
GEOHASH geo m{mid}
GEODIST geo m0 m{mid}
GEOSEARCH geo FROMMEMBER m{mid} BYRADIUS 10 km ASC
GEOSEARCHSTORE d geo FROMLONLAT 13 52 BYBOX 20 20 km
GEORADIUS geo 13 52 10 km WITHDIST
GEORADIUS_RO geo 13 52 10 km WITHCOORD
GEORADIUSBYMEMBER geo m0 10 km
GEORADIUSBYMEMBER_RO geo m0 10 km
PFADD hll m{mid}
PFCOUNT hll
PFCOUNT hll hll2
PFMERGE merged hll hll2
XLEN stream
XRANGE stream - +
XREVRANGE stream + - COUNT 10
XREAD COUNT 10 STREAMS stream {mid}
XREADGROUP GROUP g c COUNT 10 STREAMS stream 0
XPENDING stream g
XPENDING stream g - + 10
XCLAIM stream g c 0 {mid}-0
XAUTOCLAIM stream g c 0 0 COUNT 10
XACK stream g {mid}-0; XCLAIM stream g c 0 {mid}-0 FORCE JUSTID
XNACK stream g FAIL IDS 1 {mid}-0; XCLAIM stream g c 0 {mid}-0 JUSTID
XINFO STREAM stream
XGROUP CREATE stream g2 0; XGROUP DESTROY stream g2
XSETID stream {n}-0
XCFGSET stream IDMP-DURATION 100
XTRIM stream MAXLEN {n}
XDEL stream {mid}-1
XDELEX stream IDS 1 {mid}-1
XACKDEL stream g IDS 1 {mid}-1
XADD log MAXLEN ~ {n} * f v
XADD exact MAXLEN {n} * f v
ARGET array {mid}
ARMGET array 0 {mid} {last}
ARSET array {mid} 1
ARMSET array 0 1 {mid} 1
ARLEN array
ARCOUNT array
ARGETRANGE array 0 {last}
ARSCAN array 0 {last}
AROP array 0 {last} SUM
ARGREP array 0 {last} EXACT 7
ARDEL array {mid}; ARSET array {mid} 1
ARDELRANGE array {mid} {mid}; ARSET array {mid} 1
ARSEEK array {mid}; ARINSERT array 1
ARNEXT array
ARRING ring {n} x
ARLASTITEMS array 5
ARINFO array
""".strip().splitlines()
