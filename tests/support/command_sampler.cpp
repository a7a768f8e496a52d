#include "tests/support/command_sampler.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace inlay::test {
namespace {

using detail::Group;

constexpr std::string_view kEdges =
    "0|-1|9223372036854775807|-9223372036854775808|-9223372036854775807|9223372036854775806|"
    "4611686018427387904|18446744073709551615|2147483647|2147483648|-2147483649|4294967296|"
    "9223372036854775|281474976710655|inf|-inf|nan|1e308|5e-324|-0|(1|\"\"|*|$|+|-|>|"
    "18446744073709551615-18446744073709551615|0-0|"
    "a-value-that-is-too-long-for-any-of-the-packed-encodings-by-some-bytes";

// By a part of the placeholder's name; the first that fits is taken. The rest are small numbers.
constexpr std::pair<std::string_view, std::string_view> kValues[] = {
    {"num", "1|1|2"},
    {"key", "a|a|b|c"},
    {"error", "0.01|0.5"},
    {"path", "$|.|$..x|.z|$.y.new|$..*|$[0]|$[?(@>1)]"},
    {"source", "a|b"},
    {"destination-db", "0|1"},
    {"dest", "a|b|c"},
    {"unix-time-milli", "1|1700000001500"},
    {"unix-time", "1|1700000002"},
    {"member", "x|y|z|1"},
    {"field", "x|y|z"},
    {"element", "x|y|1"},
    {"pivot", "x|y"},
    {"value", "x|1|2.5"},
    {"group", "g|g|h"},
    {"consumer", "x|y"},
    {"idle", "0|10"},
    {"id", "1|2|3|9-1|*|>|$"},
    {"start", "0|1|-2|-"},
    {"end", "2|-1|+"},
    {"min", "0|-inf|-|[x"},
    {"max", "2|+inf|+|(z"},
    {"unit", "km|m"},
    {"encoding", "u8|i64|u63|i1"},
    {"pattern", "*|?|#|*->x"},
    {"channel", "x|__keyevent@0__:del"},
    {"user", "default|x"},
    {"rule", "on|>x|+@all|-get|~a*|%R~b|&*|nopass|\"(+set ~c)\"|reset"},
    {"parameter", "maxmemory|zset-max-listpack-entries|list-max-listpack-size"},
    {"function-code", R"x("#!lua name=m\nredis.register_function('g', function() return 1 end)")x"},
    {"function", "f|g"},
    {"script", R"x("return redis.call('APPEND', KEYS[1], 1)"|"return {1, {map = {a = 0.5}}}")x"},
};

}  // namespace

std::string CommandSampler::setup(Group group) {
  switch (group) {
    case Group::list: return "RPUSH a x y 1 x z\nRPUSH b y\n";
    case Group::set: return "SADD a x y 1\nSADD b 1 2\n";
    case Group::sorted_set: return "ZADD a 1 x 2 y 2 z\nZADD b 0 x\n";
    case Group::geo: return "GEOADD a 1 1 x 2 1 y\n";
    case Group::hash: return "HSET a x 1 y 2\nHSETEX b EX 1 FIELDS 2 x 1 z 2\n";
    case Group::hyperloglog: return "PFADD a x y\nPFADD b z\n";
    case Group::stream:
      return "XADD a 1 x 1\nXADD a 2 x 2\nXADD a 3 y 3\nXGROUP CREATE a g 0\n"
             "XREADGROUP GROUP g x COUNT 2 STREAMS a >\n";
    case Group::array: return "ARINSERT a 1 x 2.5\nARMSET b 2 y 5000 a-longer-value\n";
    case Group::bloom: return "BF.INSERT a CAPACITY 1 ITEMS x\nBF.RESERVE b 0.1 1 NONSCALING\n";
    case Group::json:
      return R"(JSON.SET a $ '{"x":[1,[2]],"y":{"x":"s","z":true},"z":1}')"
             "\nJSON.SET b $ [1,2.5]\n";
    case Group::generic: return "RPUSH a 2 1\nHSETEX b EX 1 FIELDS 1 x 1\n";
    case Group::scripting:
      return R"x(FUNCTION LOAD "#!lua name=l\nredis.register_function('f', function(k) return k end)")x"
             "\n";
    default: return "SET a 10\nSET b text EX 1\n";
  }
}

std::string CommandSampler::line(const detail::RegisteredCommand& command) {
  // No sample may reach for another server.
  if (command.name == "replicaof" || command.name == "slaveof") return "REPLICAOF NO ONE\n";
  if (command.name == "migrate") return "MIGRATE 127.0.0.1 0 a 0 1\n";
  std::string name(command.name);
  std::ranges::replace(name, '|', ' ');
  std::string_view syntax = command.syntax;
  return name + choice(syntax) + "\n";
}

std::string CommandSampler::edge() { return one_of(kEdges); }

// Takes the syntax up to its closing bracket, and fills in one of the alternatives.
std::string CommandSampler::choice(std::string_view& syntax) {
  std::vector<std::string> alternatives(1);
  while (!syntax.empty()) {
    const std::size_t end = std::max<std::size_t>(syntax.find_first_of(" []<>|"), 1);
    const std::string_view token = syntax.substr(0, syntax[0] == ' ' ? 1 : end);
    const char mark = token[0];
    const bool is_mark = std::string_view("[]<>|").find(mark) != std::string_view::npos;
    syntax.remove_prefix(is_mark ? 1 : token.size());
    if (mark == ']' || mark == '>') break;
    if (mark == '|') {
      alternatives.emplace_back();
    } else if (is_mark) {
      const std::string inner = choice(syntax);
      if (mark == '<' || below(3) == 0) alternatives.back() += inner;
    } else if (mark != ' ' && mark != '.') {
      alternatives.back() += " " + (mark >= 'a' && mark <= 'z' ? value(token) : std::string(token));
    }
  }
  return alternatives[below(alternatives.size())];
}

std::string CommandSampler::value(std::string_view placeholder) {
  if (below(12) == 0) return edge();
  for (const auto& [part, args] : kValues) {
    if (placeholder.find(part) != std::string_view::npos) return one_of(args);
  }
  return below(4) == 0 ? edge() : one_of("0|1|1|2|3|100");
}

std::string CommandSampler::one_of(std::string_view args) {
  for (std::size_t skip = below(std::ranges::count(args, '|') + 1); skip > 0; --skip) {
    args.remove_prefix(args.find('|') + 1);
  }
  return std::string(args.substr(0, args.find('|')));
}

}  // namespace inlay::test
