#include "tests/storage/rdb_samples.hpp"

#include <algorithm>
#include <charconv>

#include "protocol/number.hpp"
#include "storage/rdb/packed.hpp"
#include "storage/rdb/writer.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kFirstId = " 0000000000000005 0000000000000001 ";

}  // namespace

std::string bytes(std::string_view spelling) {
  std::string result;
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    if (spelling[i] == '\'') {
      const std::size_t end = spelling.find('\'', i + 1);
      result += spelling.substr(i + 1, end - i - 1);
      i = end;
    } else if (spelling[i] != ' ') {
      std::uint8_t byte = 0;
      std::from_chars(&spelling[i], &spelling[i] + 2, byte, 16);
      result += static_cast<char>(byte);
      ++i;
    }
  }
  return result;
}

std::string sized(std::string_view content) {
  std::string result;
  append_rdb_length(result, content.size());
  return result.append(content);
}

std::string listpack(std::string_view elements) {
  ListpackWriter pack;
  while (!elements.empty()) {
    const std::string_view word = elements.substr(0, elements.find(' '));
    const auto integer = parse_integer(word);
    integer ? pack.add(*integer) : pack.add(word);
    elements.remove_prefix(std::min(elements.size(), word.size() + 1));
  }
  return sized(pack.finish());
}

std::string ziplist(std::initializer_list<std::string_view> elements) {
  std::string body;
  std::size_t last = 0;
  for (const std::string_view element : elements) {
    body += static_cast<char>(last) + bytes(element);
    last = 1 + bytes(element).size();
  }
  std::string header;
  append_little_endian(header, 11 + body.size(), 4);
  append_little_endian(header, 10 + body.size() - last, 4);
  append_little_endian(header, elements.size(), 2);
  return sized(header + body + "\xff");
}

std::string stream_block(std::string_view elements) {
  return bytes("01 10") + bytes(kFirstId) + listpack(elements);
}

std::string with_ids(std::string_view spelling) {
  std::string result;
  for (const char c : spelling) {
    result += c == '#' ? kFirstId : c == '%' ? "0900000000000000" : std::string_view(&c, 1);
  }
  return bytes(result);
}

std::vector<LayoutSample> layout_samples() {
  const std::string every_width =
      ziplist({"01 'a'", "4002 'bc'", "80 00000001 'd'", "f1", "fd", "fe 80", "c0 0001",
               "f0 ffffff", "d0 00000001", "e0 0000000001000000"});
  const std::string history =
      stream_block() + bytes("02 0700 0501 0601 03 01 01 'g' 0501 01 00 01 01 'c'");
  const std::string stream =
      "stream 5-1 f a 7-0 g c last=7-0 deleted=6-1 added=3 group=g at=5-1 read=1 c@9";
  return {
      {bytes("00 c0 ff"), "-1"},
      {bytes("00 c1 0080"), "-32768"},
      {bytes("00 c2 ffffff7f"), "2147483647"},
      {bytes("00 81 0000000000000002 'ab'"), "ab"},
      {bytes("00 c3 05 08 01 'ab' 8001"), "abababab"},

      {bytes("0a") + every_width, "list a bc d 0 12 -128 256 -1 16777216 4294967296"},
      {bytes("0e 02") + ziplist({"f2"}) + ziplist({"f3"}), "list 1 2"},
      {bytes("12 02 01 05 'plain' 02") + listpack("a -7"), "list plain a -7"},

      {bytes("0b 0c 02000000 02000000 ffff 0500"), "set -1 5"},
      {bytes("14") + listpack("b 1 a"), "set 1 a b"},

      {bytes("03 03 01 'a' 03 '1.5' 01 'b' fe 01 'c' ff"), "zset c=-inf a=1.5 b=inf"},
      {bytes("0c") + ziplist({"01 'a'", "f3", "f2", "03 '2.5'"}), "zset a=2 1=2.5"},
      {bytes("11") + listpack("a -inf 7 8"), "zset a=-inf 7=8"},

      {bytes("0d") + ziplist({"01 'a'", "f3"}), "hash a=2"},
      {bytes("10") + listpack("1 2 a b"), "hash 1=2 a=b"},
      {bytes("18 6400000000000000 02 03 01 'a' c001 00 01 'b' c002"), "hash a=1@102 b=2"},
      {bytes("19 6400000000000000") + listpack("a 1 100 b 2 0"), "hash a=1@100 b=2"},
      {bytes("16 02 01 'a' c001 6400000000000000 01 'b' c002 ffffffffffffffff"), "hash a=1@100 b=2",
       "VALKEY080"},

      {bytes("0f") + stream_block() + with_ids("02 0700 01 01 'g' 0700 01 # % 03 01 01 'c' % 01 #"),
       "stream 5-1 f a 7-0 g c last=7-0 deleted=0-0 added=2 group=g at=7-0 read=2 c@9@9 5-1>c@9x3"},
      {bytes("13") + history + with_ids("% 00"), stream + "@9"},
      {bytes("15") + history + with_ids("% ffffffffffffffff 00"), stream},
      {bytes("1a") + history + with_ids("% % 00 4064 4064 00 00 00"), stream + "@9"},
      {bytes("1b") + history + with_ids("% % 00 00 4064 4064 00 00 00"), stream + "@9"},
      // With a producer that XADD IDMP remembers, and with an entry that XNACK has released.
      {bytes("1a") + history + with_ids("% % 00 4064 4064 01 01 'p' 01 01 'i' 0501 01 00"),
       stream + "@9"},
      {bytes("1b") + stream_block() +
           with_ids("02 0700 0501 0601 03 01 01 'g' 0501 01 01 # % 01 00 01 # 4064 4064 00 00 00"),
       "stream 5-1 f a 7-0 g c last=7-0 deleted=6-1 added=3 group=g at=5-1 read=1 5-1>@9x1"},
  };
}

}  // namespace inlay::detail
