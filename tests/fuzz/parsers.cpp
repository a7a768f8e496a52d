// The parsers of the wire, of files and of patterns.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <variant>

#include "protocol/reply_reader.hpp"
#include "protocol/request_parser.hpp"
#include "protocol/resp_writer.hpp"
#include "protocol/split_args.hpp"
#include "server/api/assembly.hpp"
#include "server/config/config_loader.hpp"
#include "server/core/glob.hpp"
#include "storage/aof/command_buffer.hpp"
#include "storage/aof/manifest.hpp"
#include "storage/aof/reader.hpp"
#include "storage/rdb/crc64.hpp"
#include "storage/rdb/payload.hpp"
#include "storage/rdb/writer.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/storage/rdb_samples.hpp"
#include "tests/storage/sample_keyspace.hpp"
#include "tests/support/memory_file_system.hpp"

namespace inlay::fuzz {
namespace {

using namespace detail;
using namespace std::string_literals;

constexpr std::array<std::string_view, 3> kSet = {"SET", "key", "a\r\nb"};
constexpr std::size_t kChecksumSize = 8;

Texts resp_tokens() {
  return {"\r\n", "*2\r\n", "$1\r\n", "-1", "2147483648", "9223372036854775807", "\"\\x", "|1\r\n"};
}

// The requests in `input`, and the error that ends them, when it arrives `step` bytes at a time.
std::vector<Texts> requests_in(std::string_view input, std::size_t step, bool authenticated) {
  const RequestLimits limits{4096, 64, 256, authenticated};
  RequestParser parser;
  RequestBatch batch;
  std::vector<Texts> requests;
  std::string arrived;
  try {
    while (!input.empty() || !batch.empty()) {
      arrived += input.substr(0, step);
      input.remove_prefix(std::min(step, input.size()));
      parser.parse(arrived, limits, batch, 4);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        requests.emplace_back(batch[i].begin(), batch[i].end());
      }
      arrived.erase(0, batch.bytes_of_first(batch.size()));
    }
  } catch (const ProtocolError& error) {
    requests.push_back({error.what()});
  }
  return requests;
}

void run_request(std::string_view input) {
  const bool authenticated = input.size() % 4 != 0;
  require(requests_in(input, input.size(), authenticated) ==
              requests_in(input, 1 + input.size() % 7, authenticated),
          "requests do not depend on how their bytes are split");
}

Corpus request_corpus() {
  ByteBuffer bytes;
  append_request(bytes, kSet);
  const std::string array(bytes.view());
  const std::string line = "ECHO 'a b' " + quote_arg(kSet[2]) + "\r\n";
  return {{array, line, array + line + array}, resp_tokens()};
}

// The first reply as RESP3, or why there is none.
std::string reply_in(std::string_view input, std::size_t step) try {
  ReplyReader reader;
  RespWriter out;
  out.set_protocol(Protocol::resp3);
  for (std::size_t size = 0; size < input.size();) {
    size += step;
    if (reader.read(input.substr(0, size), out)) break;
  }
  return std::string(out.bytes());
} catch (const ProtocolError& error) {
  return error.what();
}

void run_reply(std::string_view input) {
  require(reply_in(input, input.size()) == reply_in(input, 1 + input.size() % 7),
          "a reply does not depend on how its bytes are split");
}

Corpus reply_corpus() {
  Corpus corpus{.dictionary = resp_tokens()};
  for (const Protocol protocol : {Protocol::resp2, Protocol::resp3}) {
    RespWriter out;
    out.set_protocol(protocol);
    out.array(4);
    out.map(1);
    out.status("OK");
    out.error("ERR no");
    out.integer(-7);
    out.bulk("bytes");
    out.null();
    corpus.seeds.emplace_back(out.bytes());
  }
  for (const char* value : {",1.5", "#t", "(12", "=5\r\ntxt:a", "!1\r\ne", "~0", ">0"}) {
    corpus.seeds.push_back(value + "\r\n"s);
  }
  return corpus;
}

void require_round_trip(SampleKeyspace& data) {
  SampleKeyspace copy;
  copy.load(data.save());
  require(copy.contents() == data.contents(), "what was accepted can be saved and loaded again");
}

// A checksum of zero is not checked, so every change reaches the parser.
void run_rdb(std::string_view input) {
  const std::string file = std::string(input).append(kChecksumSize, '\0');
  SampleKeyspace data;
  try {
    data.load(file);
  } catch (const RdbError&) {
    try {
      verify_snapshot(bytes_source(file), kSampleTypes);
    } catch (const RdbError&) {
      // It checks less, so either answer is right.
    }
    return;
  }
  verify_snapshot(bytes_source(file), kSampleTypes);
  require_round_trip(data);
}

std::string without_checksum(std::string bytes) {
  bytes.resize(bytes.size() - kChecksumSize);
  return bytes;
}

Texts rdb_tokens() {
  return {"\x80\xff\xff\xff\xff", "\x81\x7f\xff\xff\xff\xff\xff\xff\xff", "\xc3", "\xff\xff"};
}

Corpus rdb_corpus() {
  Corpus corpus{.dictionary = rdb_tokens()};
  const auto add = [&](SampleKeyspace& data) {
    corpus.seeds.push_back(without_checksum(data.save({{{"ctime", "1"}}, {"#!lua name=a"}})));
  };
  for (const std::size_t size : {1, 6}) {
    SampleKeyspace all;
    all.put_every_type(size);
    add(all);
    all.db().table().for_each([&](const Entry* entry) {
      if (entry->is_string()) return;
      SampleKeyspace one;
      one.put("key", one.make(entry->type(), size));
      add(one);
    });
  }
  for (const LayoutSample& sample : layout_samples()) {
    corpus.seeds.push_back(std::string(sample.header) + sample.record() + "\xff");
  }
  return corpus;
}

void run_restore(std::string_view input) {
  std::string payload(input);
  append_little_endian(payload, crc64(0, input), kChecksumSize);
  const std::optional<PayloadBody> body = open_payload(payload);
  if (!body) return;
  SampleKeyspace data;
  try {
    std::visit([&](auto&& value) { data.put("key", std::forward<decltype(value)>(value)); },
               restore_value(*body, kSampleTypes, data.heap, PackLimits()));
  } catch (const RdbError&) {
    try {
      restore_functions(*body);
    } catch (const RdbError&) {
      // It is neither kind of payload.
    }
    return;
  }
  require_round_trip(data);
}

Corpus restore_corpus() {
  Corpus corpus{{without_checksum(dump_functions(Texts{"#!lua name=a"}))}, rdb_tokens()};
  SampleKeyspace data;
  for (const std::size_t size : {1, 3, 20}) data.put_every_type(size);
  data.db().table().for_each(
      [&](const Entry* entry) { corpus.seeds.push_back(without_checksum(dump_value(*entry))); });
  for (const LayoutSample& sample : layout_samples()) {
    corpus.seeds.push_back(sample.value + bytes(sample.header == "VALKEY080" ? "5000" : "0e00"));
  }
  return corpus;
}

// Where the whole units of an append-only file end, and how many commands they hold.
std::pair<std::uint64_t, std::size_t> whole_part_of(std::string_view bytes) {
  test::MemoryFileSystem disk;
  disk.put("/log", bytes);
  std::size_t commands = 0;
  const std::uint64_t end =
      read_aof(*disk.open("/log", FileSystem::Mode::read), 0, [&](Args command, std::uint64_t at) {
        require(!command.empty() && at < bytes.size(), "a command has a name and a place");
        ++commands;
      });
  return {end, commands};
}

void run_aof(std::string_view input) {
  std::pair<std::uint64_t, std::size_t> whole;
  try {
    whole = whole_part_of(input);
  } catch (const AofDamage& damage) {
    return require(damage.offset() <= input.size(), "damage lies in the file");
  }
  require(whole_part_of(input.substr(0, whole.first)) == whole,
          "cutting a torn tail loses nothing");
}

Corpus aof_corpus() {
  CommandBuffer buffer;
  buffer.add_timestamp(1);
  for (const std::size_t commands : {1, 2}) {
    for (std::size_t db = 0; db < commands; ++db) buffer.add(db, kSet);
    buffer.end_unit();
  }
  const std::string log(buffer.whole_units());
  return {{log, log + "*3\r\n$3\r\nSE\0\0\0\0"s}, resp_tokens()};
}

void run_manifest(std::string_view input) {
  Manifest manifest;
  try {
    manifest = Manifest::parse(input);
  } catch (const AofDamage&) {
    return;
  }
  for (const Manifest::Part& part : manifest.parts()) {
    require(part.name.find('/') == std::string::npos, "a part lies in the folder");
  }
  require(Manifest::parse(manifest.text()).parts() == manifest.parts(), "a manifest reads back");
}

Corpus manifest_corpus() {
  const Manifest manifest{Manifest::Part{"a.1.base.rdb", 1}, {{"a b.1.aof", 1}, {"a.2.aof", 2}}};
  return {{manifest.text()}, {"file ", " seq ", " type ", "../", "9223372036854775807", "#"}};
}

void run_config(std::string_view input) {
  Config config;
  try {
    for (const std::string_view line : config_lines(input)) {
      const Texts args = config_args(line);
      // This leaves out `include`, which reads real files, and all but the shortest typos, for
      // which the search for a similar name would take most of the run.
      if (!args.empty() && args[0].size() > 1 &&
          detail::standard_registry().directives.find(args[0]) == nullptr)
        return;
    }
    ConfigLoader(detail::standard_registry().directives, config).load_text(input, "input");
  } catch (const ConfigError&) {
    return;
  }
  for (const DirectiveGroup& group : detail::standard_registry().directives.effective) {
    for (const Directive& directive : group.directives) {
      // Printing `dir` looks at the real disk.
      if (directive.is_shown() && directive.name != "dir") directive.get(config);
    }
  }
}

Corpus config_corpus() {
  Corpus corpus{.dictionary = {"9223372036854775807", "gb", "%", "\xEF\xBB\xBF", "\"\\x", "-1"}};
  detail::standard_registry().directives.for_each([&](const Directive& directive) {
    const std::string name(directive.name);
    const std::string value = directive.is_shown() && name != "dir" ? directive.get({}) : "a on";
    corpus.seeds.push_back(name + " " + quote_arg(value) + "\n");
  });
  return corpus;
}

void run_glob(std::string_view input) {
  const std::string_view pattern = take_until(input, '\n');
  // Exact copies let the sanitizer see a read past either end.
  const std::vector<char> bytes(pattern.begin(), pattern.end());
  const bool matches = glob_matches({bytes.data(), bytes.size()}, input);
  glob_matches({bytes.data(), bytes.size()}, input, LetterCase::ignore);
  require(!matches || input.empty() || glob_matches("*" + std::string(pattern), input),
          "a star can match nothing");
  std::string escaped;
  for (const char c : input) escaped += {'\\', c};
  require(glob_matches(escaped, input), "a text matches its escaped self");
}

Corpus glob_corpus() {
  return {{"h?[^a-c]*\\*o\nhello*o", "a*a*a*b\naaaaaaa"}, {"[^", "-]", "\\"}};
}

}  // namespace

std::vector<Target> parser_targets() {
  return {{"request", run_request, request_corpus},
          {"reply", run_reply, reply_corpus},
          {"rdb", run_rdb, rdb_corpus},
          {"restore", run_restore, restore_corpus},
          {"aof", run_aof, aof_corpus},
          {"manifest", run_manifest, manifest_corpus},
          {"config", run_config, config_corpus},
          {"glob", run_glob, glob_corpus}};
}

}  // namespace inlay::fuzz
