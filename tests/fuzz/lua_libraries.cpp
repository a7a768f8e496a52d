// The parsers that scripts can call. Each target is a fixed script, which gets the input whole in
// ARGV[1], and split at its first line break in ARGV[2] and ARGV[3].

#include <array>
#include <chrono>

#include "lua/interpreter.hpp"
#include "protocol/resp_writer.hpp"
#include "tests/fuzz/target.hpp"

namespace inlay::fuzz {
namespace {

class Script final : private lua::ScriptBackend {
 public:
  explicit Script(std::string_view source)
      : function_(interpreter_.compile(source, std::chrono::minutes(1))) {}

  // The reply's bytes, or nothing if the script had to be stopped.
  std::string run(std::string_view input) {
    const std::string_view whole = input;
    const std::string_view first_line = take_until(input, '\n');
    const std::array arguments = {whole, first_line, input};
    detail::RespWriter reply;
    polls_left_ = 20;
    interpreter_.run(function_, {"fuzz", {}, arguments}, reply);
    return polls_left_ > 0 ? std::string(reply.bytes()) : "";
  }

 private:
  void call(lua::Args /*command*/, lua::ReplyWriter& reply) override { reply.null(); }
  lua::Permission check_permission(lua::Args /*command*/) override {
    return lua::Permission::denied;
  }
  void set_logging_of_writes(bool /*enabled*/) override {}
  void count_error(std::string_view /*text*/, bool /*from_command*/) override {}
  bool keep_running() override { return --polls_left_ > 0; }
  lua::Limits limits() const override { return {.memory = 8 << 20, .nesting = 100}; }
  std::uint64_t random() override { return 0; }
  void log(lua::LogLevel /*level*/, std::string_view /*message*/) override {}

  int polls_left_ = 20;
  lua::Interpreter interpreter_{*this, lua::Dialect::scripts, "8.4.0"};
  lua::Function function_;
};

template <const std::string_view& Source>
void run_script(std::string_view input) {
  static Script script(Source);
  const std::string reply = script.run(input);
  require(!reply.starts_with('-'), "the script's checks pass: " + reply);
}

// Sample values, as one of the libraries encodes them.
Texts encoded_samples(const std::string& encoder) {
  Texts seeds;
  for (const char* value : {"{1, -200, 70000, -2^40, 0.5, 0.1, true}", "{a = {b = {}}, c = 'd'}",
                            R"(('x\n\226\130\172'):rep(60))", "{('x'):rep(20):byte(1, -1)}"}) {
    const std::string reply = Script("return " + encoder + "(" + value + ")").run("");
    const std::size_t start = reply.find('\n') + 1;
    seeds.push_back(reply.substr(start, reply.size() - start - 2));
  }
  return seeds;
}

constexpr std::string_view kMessagePack = R"(
  pcall(cmsgpack.unpack_one, ARGV[1], #ARGV[2])
  pcall(cmsgpack.unpack_limit, ARGV[1], 2, #ARGV[3])
  local ok, value = pcall(cmsgpack.unpack, ARGV[1])
  if not ok then return end
  -- As in Redis, a table 16 levels down is packed as nil, even where it is a key.
  ok, value = pcall(cmsgpack.unpack, cmsgpack.pack(value))
  assert(ok or value:find('table index is nil'), value))";

Corpus message_pack_corpus() {
  return {encoded_samples("cmsgpack.pack"),
          {"\xdd\xff\xff\xff\xff", "\xdf\x7f\xff\xff\xff", "\xdb\xff\xff\xff\xff", "\x91\x91"}};
}

constexpr std::string_view kJson = R"(
  local ok, value = pcall(cjson.decode, ARGV[1])
  if ok then ok, value = pcall(cjson.encode, value) end
  if ok then cjson.decode(value) end
  assert(cjson.decode(cjson.encode(ARGV[1])) == ARGV[1]))";

Corpus json_corpus() {
  return {
      encoded_samples("cjson.encode"),
      {"\\ud83d", "\\ude00", "\\u0000", "null", "false", "1e999", "nan", "0x", "[[[[", "{\"\":"}};
}

constexpr std::string_view kStruct = R"(
  pcall(struct.size, ARGV[2])
  pcall(struct.pack, ARGV[2], -1, ARGV[3], 2^63, #ARGV[3], 0/0, '12', 1e300)
  pcall(struct.unpack, ARGV[2], ARGV[3], tonumber(ARGV[3]:match('^-?%d+')))
  local values = {pcall(struct.unpack, ARGV[2], ARGV[3])}
  if values[1] then pcall(struct.pack, ARGV[2], unpack(values, 2)) end)";

Corpus struct_corpus() {
  const std::string bytes = "\n\x02" + std::string(40, '7') + '\0';
  return {{">Bc0hHs" + bytes, "<!4bi3xI8lLT" + bytes, "fd c2" + bytes},
          {"2147483647", "4294967296", "c0", "i16", "!8"}};
}

constexpr std::string_view kPattern = R"(
  local pattern, text = ARGV[2], ARGV[3]
  local ok, first, last = pcall(string.find, text, pattern)
  assert(not (ok and first) or (first >= 1 and last <= #text))
  pcall(string.gsub, text, pattern, text:sub(1, 4))
  pcall(function() for _ in text:gmatch(pattern) do end end)
  pcall(string.format, pattern, #text, text, -0.5, 2^63))";

Corpus pattern_corpus() {
  return {{"^(%a+)%s-([^%d]?)()%1$\n%1b %1b", "%b()%f[%w].*\n(a(b))c", "%5d%q%-8.3f%x\ntext"},
          {"%b", "%f[", "()", "[^", "%1", ".-", "%99.99"}};
}

}  // namespace

std::vector<Target> lua_targets() {
  return {{"msgpack", run_script<kMessagePack>, message_pack_corpus},
          {"json", run_script<kJson>, json_corpus},
          {"struct", run_script<kStruct>, struct_corpus},
          {"pattern", run_script<kPattern>, pattern_corpus}};
}

}  // namespace inlay::fuzz
