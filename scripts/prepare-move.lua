-- Takes out of a server what the target named in ARGV[1] could not load from its snapshot, and
-- returns the commands that put it back, as input for `redis-cli --pipe`. It changes the data, so
-- it is for a copy. docs/formats.md gives the steps.

local commands = {}

local function add_all(args)
  local parts = {'*' .. #args .. '\r\n'}
  for i, arg in ipairs(args) do
    if type(arg) == 'number' then arg = ('%.0f'):format(arg) end
    parts[i + 1] = '$' .. #arg .. '\r\n' .. arg .. '\r\n'
  end
  commands[#commands + 1] = table.concat(parts)
end

local function add(...) add_all({...}) end

local function take_field_ttls(key)
  for _, field in ipairs(redis.call('HKEYS', key)) do
    local deadline = redis.call('HPEXPIRETIME', key, 'FIELDS', 1, field)[1]
    if deadline > 0 then
      redis.call('HPERSIST', key, 'FIELDS', 1, field)
      add('HPEXPIREAT', key, deadline, 'FIELDS', 1, field)
    end
  end
end

-- Looks for the header of a listpack's string of each size. A false match does no harm.
local function has_size_that_redis_7_misreads(key)
  local payload = redis.call('DUMP', key)
  for _, size in ipairs({16378, 2097146, 268435450}) do
    if payload:find('\240' .. struct.pack('<I4', size), 1, true) then return true end
  end
  return false
end

local function to_map(list)
  local map = {}
  for i = 1, #list, 2 do map[list[i]] = list[i + 1] end
  return map
end

local function sortable(id)
  return (id:gsub('%d+', function(digits) return ('0'):rep(20 - #digits) .. digits end))
end

-- XCLAIM makes only an entry that exists pending, so one that was deleted is added for a moment.
local function add_deleted_pending_entries(stream)
  local known, added = {}, {}
  for _, entry in ipairs(stream.entries) do known[entry[1]] = true end
  for _, group in ipairs(stream.groups) do
    for _, pending in ipairs(to_map(group).pending) do
      local id = pending[1]
      if not known[id] then
        known[id] = true
        table.insert(added, id)
        table.insert(stream.entries, {id, {'', ''}})
      end
    end
  end
  table.sort(stream.entries, function(a, b) return sortable(a[1]) < sortable(b[1]) end)
  return added
end

local function add_group(key, group)
  add('XGROUP', 'CREATE', key, group.name, 0)
  for _, consumer in ipairs(group.consumers) do
    add('XGROUP', 'CREATECONSUMER', key, group.name, to_map(consumer).name)
  end
  for _, pending in ipairs(group.pending) do
    local id, consumer, time, count = unpack(pending)
    add('XCLAIM', key, group.name, consumer, 0, id, 'TIME', time, 'RETRYCOUNT', count, 'JUSTID',
        'FORCE')
  end
end

local function take_stream(key)
  if not has_size_that_redis_7_misreads(key) then return end
  local stream = to_map(redis.call('XINFO', 'STREAM', key, 'FULL', 'COUNT', 0))
  local deleted = add_deleted_pending_entries(stream)
  for _, entry in ipairs(stream.entries) do
    local args = {'XADD', key, entry[1]}
    for i, arg in ipairs(entry[2]) do args[3 + i] = arg end
    add_all(args)
  end
  for _, group in ipairs(stream.groups) do add_group(key, to_map(group)) end
  for _, id in ipairs(deleted) do add('XDEL', key, id) end
  add('XSETID', key, stream['last-generated-id'], 'ENTRIESADDED', stream['entries-added'],
      'MAXDELETEDID', stream['max-deleted-entry-id'])
  -- Redis caps a group's count at the stream's, which is right only now.
  for _, list in ipairs(stream.groups) do
    local group = to_map(list)
    add('XGROUP', 'SETID', key, group.name, group['last-delivered-id'],
        'ENTRIESREAD', group['entries-read'] or -1)
  end
  local deadline = redis.call('PEXPIRETIME', key)
  if deadline > 0 then add('PEXPIREAT', key, deadline) end
  redis.call('DEL', key)
end

local targets = {
  ['valkey'] = {type = 'hash', take = take_field_ttls},
  ['redis-7.4'] = {type = 'stream', take = take_stream},
}
local target = targets[ARGV[1]]
if not target then return redis.error_reply('ERR the target must be valkey or redis-7.4') end

for db in redis.call('INFO', 'keyspace'):gmatch('db(%d+):') do
  redis.call('SELECT', db)
  add('SELECT', db)
  local cursor = '0'
  repeat
    local page = redis.call('SCAN', cursor, 'TYPE', target.type)
    cursor = page[1]
    for _, key in ipairs(page[2]) do
      -- SCAN may give a key twice.
      if redis.call('EXISTS', key) == 1 then target.take(key) end
    end
  until cursor == '0'
end
return commands
