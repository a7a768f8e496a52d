#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "protocol/reply_reader.hpp"
#include "protocol/request_parser.hpp"
#include "protocol/resp_writer.hpp"
#include "protocol/split_args.hpp"

namespace inlay::detail {
namespace {

using ArgList = std::vector<std::string>;

// Mostly the bytes that mean something in RESP.
std::string random_bytes(std::mt19937& random, std::size_t most) {
  constexpr std::string_view kLikely = "*$\r\n\r\n-0112 \"";
  std::string bytes(random() % (most + 1), '\0');
  for (char& c : bytes) {
    c = random() % 4 == 0 ? static_cast<char>(random()) : kLikely[random() % kLikely.size()];
  }
  return bytes;
}

std::string encode(const ArgList& args) {
  ByteBuffer buffer;
  append_request(buffer, std::vector<std::string_view>(args.begin(), args.end()));
  return std::string(buffer.view());
}

struct Parsed {
  std::vector<ArgList> requests;
  std::string error;

  bool operator==(const Parsed&) const = default;
};

// Feeds the parser as a connection does, `piece` bytes at a time.
Parsed parse(std::string_view input, const RequestLimits& limits = {},
             std::size_t piece = SIZE_MAX) {
  Parsed parsed;
  RequestParser parser;
  RequestBatch batch;
  std::string pending;
  try {
    for (std::size_t at = 0; at < input.size(); at += piece) {
      pending += input.substr(at, piece);
      do {
        parser.parse(pending, limits, batch, 3);
        for (std::size_t i = 0; i < batch.size(); ++i) {
          parsed.requests.emplace_back(batch[i].begin(), batch[i].end());
        }
        pending.erase(0, batch.bytes_of_first(batch.size()));
      } while (!batch.empty());
    }
  } catch (const ProtocolError& error) {
    parsed.error = error.what();
  }
  return parsed;
}

TEST(RequestParserTest, FindsTheSameRequestsHoweverTheyAreSplit) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<ArgList> requests(random() % 8);
    std::string input;
    for (ArgList& args : requests) {
      args.resize(random() % 13);
      for (std::string& arg : args) arg = random_bytes(random, 120);
      if (random() % 4 != 0) {
        input += encode(args);
        continue;
      }
      for (const std::string& arg : args) input += quote_arg(arg) + ' ';
      input += random() % 2 == 0 ? "\r\n" : "\n";
    }
    for (const std::size_t piece : {SIZE_MAX, std::size_t{1}, std::size_t{2 + random() % 200}}) {
      ASSERT_EQ(parse(input, {}, piece), (Parsed{requests, ""})) << "round " << round;
    }
  }
}

TEST(RequestParserTest, JudgesDamagedInputTheSameHoweverItIsSplit) {
  std::mt19937 random(2);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string input = encode({"SET", "key", random_bytes(random, 15)}) + encode({"PING"});
    input.replace(random() % input.size(), random() % 3, random_bytes(random, 3));
    const Parsed whole = parse(input);
    ASSERT_EQ(parse(input, {}, 1), whole) << quote_arg(input);
    refused += whole.error.empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
}

TEST(RequestParserTest, WordsPointIntoTheInput) {
  const std::string input = encode({"GET", "key"});
  RequestBatch batch;
  RequestParser().parse(input, {}, batch, 1);
  EXPECT_EQ(batch[0][1].data(), input.data() + input.find("key"));
}

TEST(RequestParserTest, EmptyArraysAndBlankLinesHaveNoWords) {
  EXPECT_EQ(parse("*0\r\n*-5\r\n\r\nPING\n"), (Parsed{{{}, {}, {}, {"PING"}}, ""}));
}

TEST(RequestParserTest, NamesWhatIsMalformed) {
  const std::pair<std::string_view, std::string> cases[] = {
      {"*x\r\n", "invalid multibulk length"},
      {"*01\r\n", "invalid multibulk length"},
      {"*2147483648\r\n", "invalid multibulk length"},
      {"*1\r\n:1\r\n", "expected '$', got ':'"},
      {"*1\r\n$-1\r\n", "invalid bulk length"},
      {"*1\r\n$\r\n", "invalid bulk length"},
      {"*1\r\n$536870913\r\n", "invalid bulk length"},
      {"*1\r\n$18446744073709551617\r\na\r\n", "invalid bulk length"},
      {"echo \"a\r\n", "unbalanced quotes in request"}};
  for (const auto& [input, cause] : cases) {
    EXPECT_EQ(parse(input).error, "Protocol error: " + cause) << input;
  }
}

TEST(RequestParserTest, DeliversWhatComesBeforeAMalformedRequest) {
  EXPECT_EQ(parse(encode({"PING"}) + "*x\r\n").requests, std::vector<ArgList>{{"PING"}});
}

TEST(RequestParserTest, HoldsEachLimitAtItsEdge) {
  const RequestLimits limits{.max_bulk_length = 5, .max_args = 2, .max_line_length = 8};
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {encode({"12345"}), encode({"123456"}), "invalid bulk length"},
      {encode({"a", "b"}), encode({"a", "b", "c"}), "invalid multibulk length"},
      {"12345678\n", "123456789\n", "too big inline request"},
      {"12345678", "123456789", "too big inline request"},
      {"*1234567", "*12345678", "too big mbulk count string"},
      {"*1\r\n$1234567", "*1\r\n$12345678", "too big bulk count string"}};
  for (const auto& [within, past, cause] : cases) {
    EXPECT_EQ(parse(within, limits).error, "") << within;
    EXPECT_EQ(parse(past, limits).error, "Protocol error: " + cause) << past;
  }
}

TEST(RequestParserTest, TakesOnlySmallRequestsBeforeAuthentication) {
  const RequestLimits limits{.authenticated = false};
  EXPECT_EQ(parse(encode(ArgList(10, std::string(16384, 'x'))), limits).requests.size(), 1);
  EXPECT_EQ(parse(encode(ArgList(11)), limits).error,
            "Protocol error: unauthenticated multibulk length");
  EXPECT_EQ(parse(encode({std::string(16385, 'x')}), limits).error,
            "Protocol error: unauthenticated bulk length");
}

TEST(RequestParserTest, WaitsForAHugeDeclaredRequest) {
  EXPECT_EQ(parse("*2147483647\r\n$536870912\r\nabc"), Parsed{});
}

TEST(ByteBufferTest, BehavesLikeAString) {
  std::mt19937 random(3);
  ByteBuffer buffer;
  std::string model;
  for (int step = 0; step < 5000; ++step) {
    const std::size_t some = random() % (model.size() + 1);
    if (step % 7 == 0) {
      buffer.truncate(some);
      model.resize(some);
    } else if (random() % 2 == 0) {
      buffer.consume(some);
      model.erase(0, some);
    } else {
      const std::string bytes = random_bytes(random, 400);
      buffer.append(bytes);
      model += bytes;
    }
    ASSERT_EQ(buffer.view(), model);
  }
  EXPECT_LT(buffer.capacity(), 8000) << "consumed space is not reused";
}

std::string every_type(Protocol protocol) {
  RespWriter writer;
  writer.set_protocol(protocol);
  writer.map(1);
  writer.null();
  writer.null_array();
  writer.set(0);
  writer.push(100);
  writer.boolean(true);
  writer.real(1.5);
  writer.big_number("12");
  writer.verbatim("hi");
  writer.integer(INT64_MIN);
  return std::string(writer.bytes());
}

TEST(RespWriterTest, WritesResp3Types) {
  EXPECT_EQ(every_type(Protocol::resp3),
            "%1\r\n_\r\n_\r\n~0\r\n>100\r\n#t\r\n,1.5\r\n(12\r\n=6\r\ntxt:hi\r\n"
            ":-9223372036854775808\r\n");
}

TEST(RespWriterTest, LowersThemForResp2) {
  EXPECT_EQ(every_type(Protocol::resp2),
            "*2\r\n$-1\r\n*-1\r\n*0\r\n*100\r\n:1\r\n$3\r\n1.5\r\n$2\r\n12\r\n$2\r\nhi\r\n"
            ":-9223372036854775808\r\n");
}

TEST(RespWriterTest, TextCannotBreakOutOfALine) {
  RespWriter writer;
  writer.error("ERR a\r\n+OK");
  EXPECT_EQ(writer.bytes(), "-ERR a  +OK\r\n");
}

TEST(RespWriterTest, CapsEachReplyAndTakesBackOnlyTheFailedOne) {
  RespWriter writer;
  writer.set_reply_limit(12);
  writer.begin_reply();
  writer.bulk("123456");
  writer.begin_reply();
  writer.array(1);
  EXPECT_THROW(writer.bulk("123"), ReplyTooLarge);
  writer.discard_reply();
  writer.ok();
  EXPECT_EQ(writer.bytes(), "$6\r\n123456\r\n+OK\r\n");
}

void write_random_reply(std::mt19937& random, ReplyWriter& out, int depth) {
  const std::size_t size = random() % 4;
  std::size_t children = size;
  switch (random() % (depth < 4 ? 14 : 10)) {
    case 0: return out.status(random_bytes(random, 9));
    case 1: return out.error(random_bytes(random, 9));
    case 2: return out.integer(static_cast<std::int32_t>(random()));
    case 3: return out.bulk(random_bytes(random, 150));
    case 4: return out.null();
    case 5: return out.null_array();
    case 6: return out.boolean(size == 0);
    case 7: return out.real(static_cast<double>(random()) / 7);
    case 8: return out.big_number("123456789012345678901234567890");
    case 9: return out.verbatim(random_bytes(random, 9), "mkd");
    case 10: out.array(size); break;
    case 11: out.set(size); break;
    case 12: out.push(size); break;
    default: out.map(size); children *= 2;
  }
  for (; children > 0; --children) write_random_reply(random, out, depth + 1);
}

// Reads one reply and writes it again.
std::string reread(std::string_view input) {
  RespWriter writer;
  writer.set_protocol(Protocol::resp3);
  EXPECT_EQ(ReplyReader().read(input, writer), input.size());
  return std::string(writer.bytes());
}

TEST(ReplyReaderTest, HandsOnEachReplyExactlyWhenItIsWhole) {
  std::mt19937 random(4);
  ReplyReader reader;
  for (int round = 0; round < 2000; ++round) {
    RespWriter original;
    RespWriter copy;
    original.set_protocol(round % 2 == 0 ? Protocol::resp2 : Protocol::resp3);
    copy.set_protocol(original.protocol());
    write_random_reply(random, original, 0);
    const std::string_view bytes = original.bytes();
    for (std::size_t size = 0; size < bytes.size(); size += 1 + random() % 9) {
      ASSERT_FALSE(reader.read(bytes.substr(0, size), copy));
    }
    ASSERT_EQ(reader.read(std::string(bytes) + "+next\r\n", copy), bytes.size());
    ASSERT_EQ(copy.bytes(), bytes);
  }
}

TEST(ReplyReaderTest, DropsAttributes) {
  EXPECT_EQ(reread("*2\r\n|1\r\n+key\r\n*1\r\n:7\r\n:1\r\n|0\r\n:2\r\n"), "*2\r\n:1\r\n:2\r\n");
}

TEST(ReplyReaderTest, ReadsABulkErrorAsAnError) {
  EXPECT_EQ(reread("!5\r\nERR x\r\n"), "-ERR x\r\n");
}

TEST(ReplyReaderTest, RefusesWhatIsNotResp) {
  for (const auto input : {"HTTP/1.1 400\r\n", "\r\n", ":x\r\n", "$-2\r\n", "%-1\r\n", "#x\r\n",
                           "$1\r\nabc\r\n", "=2\r\nab\r\n", ",x\r\n", "_x\r\n"}) {
    RespWriter writer;
    EXPECT_THROW(ReplyReader().read(input, writer), ProtocolError) << input;
  }
}

TEST(ReplyReaderTest, NamesAnOverlongBulkTheSameHoweverMuchHasArrived) {
  for (const auto input : {"$1\r\nabc", "$1\r\nabcdef\r\n"}) {
    try {
      ADD_FAILURE() << reread(input);
    } catch (const ProtocolError& error) {
      EXPECT_STREQ(error.what(), R"(Protocol error: unexpected "bc" in a reply)");
    }
  }
}

TEST(ReplyReaderTest, BoundsNesting) {
  std::string input = ":1\r\n";
  for (std::size_t i = 0; i < ReplyReader::kMaxDepth; ++i) input.insert(0, "*1\r\n");
  EXPECT_EQ(reread(input), input);
  EXPECT_THROW(reread("*1\r\n" + input), ProtocolError);
}

TEST(ReplyReaderTest, WritesNothingForAHugeDeclaredSize) {
  for (const auto input : {"%9223372036854775807\r\n:1\r\n", "$9223372036854775807\r\nabc"}) {
    RespWriter writer;
    EXPECT_FALSE(ReplyReader().read(input, writer));
    EXPECT_EQ(writer.bytes(), "");
  }
}

}  // namespace
}  // namespace inlay::detail
