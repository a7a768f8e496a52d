#include <gtest/gtest.h>

#include <new>
#include <string>
#include <vector>

#include "storage/rdb/crc64.hpp"
#include "storage/rdb/packed.hpp"
#include "storage/rdb/payload.hpp"
#include "storage/rdb/reader.hpp"
#include "storage/rdb/writer.hpp"
#include "tests/storage/rdb_samples.hpp"
#include "tests/storage/sample_keyspace.hpp"

namespace inlay::detail {
namespace {

std::string file_of(std::string_view records, std::string_view header = "REDIS0014") {
  std::string file = std::string(header).append(records).append("\xff");
  append_little_endian(file, crc64(0, file), 8);
  return file;
}

// The contents, or why there are none.
std::string outcome(std::string_view file) {
  SampleKeyspace sample;
  try {
    sample.load(file);
  } catch (const RdbError& error) {
    const std::string_view what = error.what();
    return std::string(error.kind() == RdbError::Kind::damaged ? "damaged: " : "unsupported: ")
        .append(what.substr(0, what.rfind(" at offset")));
  }
  std::string result;
  for (const auto& [key, value] : sample.contents()) result += value;
  return result;
}

std::string value(std::string_view layout, const std::string& rest = "") {
  return outcome(file_of(LayoutSample{bytes(layout) + rest}.record()));
}

TEST(Crc64Test, MatchesThePublishedCheckValue) {
  EXPECT_EQ(crc64(0, "123456789"), 0xe9c6d914c4b8d9caU);
}

TEST(Crc64Test, DoesNotDependOnHowTheInputIsCut) {
  constexpr std::uint64_t kEarlier = 0xfedcba9876543210;
  std::uint64_t bytewise = kEarlier;
  for (std::string text; text.size() < 300;) {
    text.push_back(static_cast<char>(bytewise >> 20));
    bytewise = crc64(bytewise, {&text.back(), 1});
    EXPECT_EQ(crc64(kEarlier, text), bytewise) << text.size();
  }
}

TEST(ListpackTest, ElementsComeBackAtTheEdgeOfEachWidth) {
  std::vector<std::int64_t> integers = {INT64_MIN, INT64_MAX};
  for (const int bits : {0, 7, 12, 15, 23, 31}) {
    const std::int64_t edge = std::int64_t{1} << bits;
    integers.insert(integers.end(), {edge - 1, edge, -edge, -edge - 1});
  }
  const std::vector<std::size_t> sizes = {0, 63, 64, 125, 126, 4095, 4096, 16378, 16379};
  ListpackWriter out;
  for (const std::int64_t integer : integers) out.add(integer);
  for (const std::size_t size : sizes) out.add(std::string(size, 'x'));

  const std::string input = sized(out.finish());
  RdbReader in(input);
  PackedReader pack(in, Packing::listpack);
  for (const std::int64_t integer : integers) EXPECT_EQ(pack.next_integer(), integer);
  for (const std::size_t size : sizes) EXPECT_EQ(pack.next().text(), std::string(size, 'x'));
  EXPECT_TRUE(pack.done());
}

TEST(ListpackTest, AnOlderRedisPadsTheSizeOfAnElementOf16383Bytes) {
  const std::string item(16378, 'x');
  EXPECT_EQ(
      value("12 01 02", sized(bytes("09400000 0100 f0 fa3f0000") + item + bytes("00ffff ff"))),
      "list " + item);
}

TEST(RdbLayoutTest, EveryLayoutThatRedisOrValkeyWritesIsRead) {
  for (const LayoutSample& sample : layout_samples()) {
    EXPECT_EQ(outcome(file_of(sample.record(), sample.header)), sample.contents)
        << "type " << int{sample.value.front()};
  }
}

TEST(RdbLayoutTest, HintsArePassedOver) {
  EXPECT_EQ(outcome(file_of(bytes("f4 010101 fb 0101 fd 02000000 f8 05 f9 07 00 01 'k' 01 'v'"))),
            "v@2000");
}

std::vector<LayoutSample> empty_samples() {
  return {{bytes("01 00")},
          {bytes("02 00")},
          {bytes("03 00")},
          {bytes("04 00")},
          {bytes("05 00")},
          {bytes("0a") + ziplist({})},
          {bytes("0b 08 02000000 00000000")},
          {bytes("0c") + ziplist({})},
          {bytes("0d") + ziplist({})},
          {bytes("0e 00")},
          {bytes("0e 01") + ziplist({})},
          {bytes("10") + listpack("")},
          {bytes("11") + listpack("")},
          {bytes("12 00")},
          {bytes("12 01 02") + listpack("")},
          {bytes("14") + listpack("")},
          {bytes("16 00"), "", "VALKEY080"},
          {bytes("18 0000000000000100 00")},
          {bytes("19 0000000000000100") + listpack("")}};
}

TEST(RdbLayoutTest, AnEmptyCollectionIsPassedOverWithItsDeadline) {
  for (const LayoutSample& sample : empty_samples()) {
    SCOPED_TRACE(int{sample.value.front()});
    const std::string file = file_of(
        bytes("fd 02000000") + sample.record() + bytes("00 04 'next' 01 'v'"), sample.header);
    EXPECT_EQ(outcome(file), "v");
    EXPECT_EQ(verify_snapshot(bytes_source(file), kSampleTypes).keys_loaded, 1U);
  }
}

TEST(RdbLayoutTest, AFieldDeadlineThatRedisCannotHoldBecomesTheLastThatItCan) {
  const LayoutSample hash{bytes("16 02 01 'a' c001 ffffffffffffff7f 01 'b' c002 0000000000000100")};
  EXPECT_EQ(outcome(file_of(hash.record(), "VALKEY080")),
            "hash a=1@281474976710655 b=2@281474976710655");
}

TEST(RdbRefusalTest, APayloadOfAnEmptyCollectionIsRefused) {
  Heap heap;
  for (const LayoutSample& sample : empty_samples()) {
    EXPECT_THROW(restore_value({.bytes = sample.value, .version = RdbVersion::valkey_9},
                               kSampleTypes, heap, {}),
                 RdbError);
  }
}

TEST(RdbRefusalTest, WhatCannotBeHeldIsNamed) {
  const std::string cannot = "unsupported: cannot hold ";
  EXPECT_EQ(value("07 81 bde72da2bb1eb400"), cannot + "a value of the module type 'vectorset'");
  EXPECT_EQ(outcome(file_of(bytes("f7 81 bde72da2bb1eb400"))),
            cannot + "the state of the module type 'vectorset'");
  EXPECT_EQ(outcome(file_of(bytes("f3 00"))), cannot + "a module's metadata on a key");
  EXPECT_EQ(outcome(file_of(bytes("fe 04"))), cannot + "database 4 while `databases` is 4");
  EXPECT_EQ(outcome(file_of("", "REDIS0015")), "unsupported: an unknown version (REDIS0015)");
  EXPECT_EQ(outcome(file_of("", "VALKEY081")), "unsupported: an unknown version (VALKEY081)");
}

TEST(RdbRefusalTest, DuplicatesAreDamage) {
  EXPECT_EQ(outcome(file_of(bytes("00 01 'k' 00 00 01 'k' 00"))), "damaged: a duplicate key");
  EXPECT_EQ(value("02 02 01 '1' c001"), "damaged: a duplicate member of a set");
  EXPECT_EQ(value("0b 0c 02000000 02000000 0500 0500"), "damaged: a malformed intset");
  EXPECT_EQ(value("11", listpack("a 1 a 2")), "damaged: a duplicate member of a sorted set");
  EXPECT_EQ(value("10", listpack("a 1 a 2")), "damaged: a duplicate field of a hash");
}

TEST(RdbRefusalTest, ImpossibleValuesAreDamage) {
  EXPECT_EQ(value("19 0000000000000000", listpack("a 1 -5")),
            "damaged: a hash field's deadline before 1970");
  EXPECT_EQ(value("05 01 01 'a' 000000000000f87f"), "damaged: a score that is not a number");
  EXPECT_EQ(value("11", listpack("a nan")), "damaged: a score that is not a number");
  EXPECT_EQ(value("10", listpack("a 1 b")), "damaged: a malformed listpack");
  EXPECT_EQ(value("14 09 09000000 0200 0101 ff"), "damaged: a malformed listpack");
  EXPECT_EQ(value("14 09 09000000 0100 0102 ff"), "damaged: a malformed listpack");
  EXPECT_EQ(value("16 00"), "damaged: an unknown type of value (22)");
}

TEST(RdbRefusalTest, InconsistentStreamsAreDamage) {
  EXPECT_EQ(value("0f", stream_block("2 0 1 f 0 2 0 0 a 4 2 0 0 b 4")),
            "damaged: stream entries out of order");
  EXPECT_EQ(value("0f", stream_block("2 0 1 f 0 2 0 0 a 4")), "damaged: a malformed stream block");
  EXPECT_EQ(value("0f", stream_block() + bytes("03 0700 00")),
            "damaged: a stream whose length is not that of its entries");
  EXPECT_EQ(value("0f", stream_block() + bytes("02 0600 00")),
            "damaged: a stream with an impossible history");
  const std::string group = stream_block() + bytes("02 0700 01 01 'g' 0700");
  EXPECT_EQ(value("0f", group + with_ids("01 # % 01 00")),
            "damaged: a pending entry without a consumer");
  EXPECT_EQ(value("0f", group + with_ids("02 # % 01 # % 01")),
            "damaged: a duplicate pending entry");
  EXPECT_EQ(value("0f", group + with_ids("01 # % 01 02 01 'a' % 01 # 01 'b' % 01 #")),
            "damaged: a consumer's entry that is not pending, or is another's");
}

TEST(RdbRefusalTest, DeclaredSizesTakeNoMemory) {
  EXPECT_EQ(value("00 81 0000010000000000"), "damaged: the data ends early");
  EXPECT_EQ(value("05 81 0000010000000000"), "damaged: the data ends early");
  EXPECT_EQ(value("00 c3 02 80 fffffff0 00 'a'"), "damaged: a malformed compressed string");
  SampleKeyspace sample;
  sample.load(file_of(bytes("fb 81 0000010000000000 00")));
  EXPECT_LT(sample.heap.peak(), 1000U);
}

TEST(RdbRefusalTest, SharedFieldNamesAreNotCopiedForEachEntry) {
  std::string elements = "201 0 1 " + std::string(10'000, 'n') + " 0 0 0 0 1 other v 6";
  for (int i = 1; i <= 200; ++i) elements += " 2 0 " + std::to_string(i) + " v 4";
  SampleKeyspace sample;
  sample.load(file_of(bytes("0f 01 'k'") + stream_block(elements) + bytes("40c9 0600 00")));
  EXPECT_LT(sample.heap.peak(), 100'000U);
}

class RdbFileTest : public testing::Test {
 protected:
  RdbFileTest() {
    saved.put_every_type(4);
    file = saved.save({.aux = {{"name", "12"}}, .functions = {"a library"}});
  }

  SampleKeyspace saved;
  SampleKeyspace loaded;
  std::string file;
};

TEST_F(RdbFileTest, TellsItsExtrasAndWhereItEnds) {
  const LoadedSnapshot result = loaded.load(file + "*1\r\n");
  EXPECT_EQ(result.bytes_consumed, file.size());
  EXPECT_EQ(result.keys_loaded, 7U);
  EXPECT_EQ(result.functions, std::vector<std::string>{"a library"});
  ASSERT_EQ(result.aux.size(), 1U);
  EXPECT_EQ(result.aux[0].second, "12");
}

TEST_F(RdbFileTest, LoadsFromASourceThatGivesAByteAtATime) {
  const ByteSource whole = bytes_source(file);
  const auto read = [&](std::span<char> buffer) { return whole.read(buffer.first(1)); };
  load_snapshot({.read = read, .size = file.size()}, kSampleTypes, loaded.keyspace, {});
  EXPECT_EQ(loaded.contents(), saved.contents());
}

TEST_F(RdbFileTest, LoadsWithoutCompressionOrChecksum) {
  const std::string plain = saved.save({}, {.compress = false, .checksum = false});
  EXPECT_NE(plain.find(std::string(30, 'e')), std::string::npos);
  EXPECT_TRUE(plain.ends_with(std::string(8, '\0')));
  loaded.load(plain);
  EXPECT_EQ(loaded.contents(), saved.contents());
}

TEST_F(RdbFileTest, ExpiredKeysAndFieldsAreLeftOutOnRequest) {
  saved.put("gone", saved.make_expiring_hash(1, from_unix_ms(9000)));
  saved.put("due now", "v", from_unix_ms(9001));
  const LoadedSnapshot result = loaded.load(saved.save(), {.drop_expired_at = from_unix_ms(9001)});
  EXPECT_EQ(result.keys_expired, 2U);
  const auto contents = loaded.contents();
  EXPECT_EQ(contents.count("0/gone") + contents.count("0/string4"), 0U);
  EXPECT_EQ(contents.at("0/due now"), "v@9001");
  EXPECT_EQ(contents.at("0/expiring4"), "hash f1=v f3=v@99000");
}

TEST_F(RdbFileTest, AnErrorNamesTheCauseAndTheOffset) {
  file.back() ^= 1;
  try {
    loaded.load(file);
    FAIL() << "loaded";
  } catch (const RdbError& error) {
    EXPECT_EQ(error.what(), "a wrong checksum at offset " + std::to_string(file.size()));
  }
}

TEST_F(RdbFileTest, EveryCutAndEveryFlippedByteFailsVerification) {
  EXPECT_EQ(verify_snapshot(bytes_source(file), kSampleTypes).keys_loaded, 7U);
  for (std::size_t i = 0; i < file.size(); ++i) {
    EXPECT_THROW(verify_snapshot(bytes_source(std::string_view(file).substr(0, i)), kSampleTypes),
                 RdbError)
        << i;
    std::string flipped = file;
    flipped[i] ^= 0x20;
    EXPECT_THROW(verify_snapshot(bytes_source(flipped), kSampleTypes), RdbError) << i;
  }
}

TEST_F(RdbFileTest, DamageUnderARightChecksumIsRefusedOrGivesSoundData) {
  const std::string plain = saved.save({}, {.compress = false});
  Random random(1);
  int accepted = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string records = plain.substr(9, plain.size() - 18);
    records[random.below(records.size())] = static_cast<char>(random.next());
    SampleKeyspace first;
    try {
      first.load(file_of(records));
    } catch (const RdbError&) {
      continue;
    }
    ++accepted;
    SampleKeyspace second;
    second.load(first.save());
    ASSERT_EQ(second.contents(), first.contents());
  }
  EXPECT_GT(accepted, 100);
  EXPECT_LT(accepted, 900);
}

TEST_F(RdbFileTest, AFailedAllocationLeaksNothing) {
  for (std::size_t allocations = 0;; ++allocations) {
    Heap heap;
    heap.fail_after(allocations);
    try {
      Keyspace keyspace(heap, 1);
      EXPECT_EQ(load_snapshot(bytes_source(file), kSampleTypes, keyspace, {}).keys_loaded, 7U);
      break;
    } catch (const std::bad_alloc&) {
      ASSERT_EQ(heap.used(), 0U) << allocations;
    }
  }
}

TEST_F(RdbFileTest, PayloadsCarryEachValueWithItsOwnVersion) {
  for (const auto& [key, version] :
       {std::pair("zset4", RdbVersion::plain), std::pair("stream4", RdbVersion::with_streams),
        std::pair("expiring4", RdbVersion::with_field_deadlines)}) {
    const Entry& entry = *saved.db().find(key).entry;
    const std::string payload = dump_value(entry);
    const PayloadBody body = open_payload(payload).value();
    EXPECT_EQ(body.version, version);
    EXPECT_EQ(describe(*std::get<Owned<>>(restore_value(body, kSampleTypes, loaded.heap, {}))),
              describe(entry.collection()));
  }
}

TEST(PayloadTest, CarriesFunctionLibraries) {
  const std::vector<std::string> sources = {"one", std::string(100'000, 'x')};
  std::string payload = dump_functions(sources);
  EXPECT_EQ(restore_functions(open_payload(payload).value()), sources);
  payload[2] ^= 1;
  EXPECT_FALSE(open_payload(payload));
  EXPECT_THROW(restore_functions({.bytes = bytes("00 00"), .version = RdbVersion::plain}),
               RdbError);
}

}  // namespace
}  // namespace inlay::detail
