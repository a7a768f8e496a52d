// What only Redis 8.8 can hold goes both ways: arrays, released entries and idempotent IDs.

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "tests/server/features/persistence/interop_node.hpp"
#include "tests/support/scratch_folder.hpp"

namespace inlay::test::interop {
namespace {

// The writer, and the reader.
class NewestInteropTest : public testing::TestWithParam<std::pair<const char*, const char*>> {
 protected:
  void SetUp() override {
    if (!reference_program(kRedis, "redis-server")) GTEST_SKIP() << kRedis << " is not set";
  }

  static void fill(Node& node) {
    for (const char* command :
         {"ARSET array 0 \"\" 7 -2305843009213693952 9223372036854775807 007 1.5 100.0 -0.0 0.1",
          "ARSET array 9 1234567.125 0.00048828125 1e3 abcdefg abcdefgh",
          "ARMSET array 5000 far 18446744073709551614 last", "ARRING ring 3 a b c d",
          "XADD s 1-1 f v", "XADD s 2-1 f v", "XADD s IDMP p first * f v",
          "XADD s IDMPAUTO q * name value other 12", "XGROUP CREATE s g 0",
          "XREADGROUP GROUP g ann STREAMS s >", "XNACK s g FATAL IDS 1 2-1",
          "XNACK s g SILENT IDS 1 1-1", "XADD tuned 1-1 f v", "XCFGSET tuned IDMP-DURATION 5000",
          "XADD tuned IDMP p first * f v", "INCREX counter BYFLOAT 1.5 EXAT 4102444800"}) {
      node.run(command);
    }
  }

  // It adds no entry if the idempotent IDs are known.
  static ArgList probe(Node& node) {
    ArgList replies;
    for (const ArgList& args : {
             ArgList{"ARSCAN", "array", "0", "18446744073709551614"},
             ArgList{"AROP", "array", "0", "20", "XOR"},
             ArgList{"ARLASTITEMS", "ring", "3"},
             ArgList{"XADD", "s", "IDMP", "p", "first", "*", "f", "v"},
             ArgList{"XADD", "s", "IDMPAUTO", "q", "*", "other", "12", "name", "value"},
             ArgList{"XADD", "tuned", "IDMP", "p", "first", "*", "f", "v"},
             ArgList{"XPENDING", "s", "g", "IDLE", "9999999", "-", "+", "9"},
             ArgList{"GET", "counter"},
             ArgList{"EXPIRETIME", "counter"},
         }) {
      replies.push_back(node.call(args));
    }
    const ArgList tuned = leaves(node.call({"XINFO", "STREAM", "tuned"}));
    replies.push_back(*(std::ranges::find(tuned, "idmp-duration") + 1));
    return replies;
  }

  void pass_folder(const ArgList& flags) {
    Node writer(GetParam().first, folder_.path(), flags);
    fill(writer);
    const ArgList expected = probe(writer);
    writer.run("SAVE");
    writer.stop();
    Node reader(GetParam().second, folder_.path(), flags);
    EXPECT_EQ(probe(reader), expected);
    // The first to be released is the first to be claimed.
    EXPECT_EQ(leaves(reader.call({"XREADGROUP", "GROUP", "g", "bob", "COUNT", "1", "CLAIM",
                                  "9999999", "STREAMS", "s", ">"}))[1],
              "2-1");
  }

  ScratchFolder folder_;
};

TEST_P(NewestInteropTest, InASnapshot) { pass_folder({}); }
TEST_P(NewestInteropTest, InALog) { pass_folder({"--appendonly", "yes"}); }

TEST_P(NewestInteropTest, InPayloads) {
  const ScratchFolder other;
  Node writer(GetParam().first, folder_.path());
  Node reader(GetParam().second, other.path());
  fill(writer);
  for (const char* key : {"array", "ring", "s", "tuned", "counter"}) {
    reader.call({"RESTORE", key, "4102444800000", plain(writer.call({"DUMP", key})), "ABSTTL"});
  }
  EXPECT_EQ(probe(reader), probe(writer));
}

INSTANTIATE_TEST_SUITE_P(, NewestInteropTest,
                         testing::Values(std::pair(kInlay, kRedis), std::pair(kRedis, kInlay)),
                         [](const auto& peers) {
                           return peers.index == 0 ? "ToRedis" : "FromRedis";
                         });

}  // namespace
}  // namespace inlay::test::interop
