// Bloom filters and JSON documents in payloads, snapshots and the AOF.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "server/core/engine.hpp"
#include "storage/rdb/value_writer.hpp"
#include "tests/support/disk_server.hpp"

namespace inlay::test {
namespace {

using namespace std::string_literals;

// The type byte and the IDs of ReJSON-RL at encoding 3 and of MBbloom-- at encoding 4.
constexpr std::string_view kJsonStart = "\x07\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03";
constexpr std::string_view kBloomStart = "\x07\x81\x30\x16\xe5\xa2\x89\xbe\xf8\x04";

class ModuleTypesTest : public testing::Test {
 protected:
  DiskServer& start(std::string_view directives = "") { return server_.emplace(disk_, directives); }

  // Without the version and the checksum.
  std::string body_of(std::string_view key) {
    const std::string payload(server_->client().call("DUMP", key).string());
    return payload.substr(0, payload.size() - 10);
  }
  std::string restore(std::string_view start, const std::string& rest) {
    const std::string payload = std::string(start) + rest + "\x0a" + std::string(9, '\0');
    return server_->client().call("RESTORE", "restored", 0, payload, "REPLACE").to_string();
  }
  void set_large_document() {
    std::string text =
        "{\"" + std::string(100'000, 'n') + "\":\"" + std::string(100'000, 's') + '"';
    for (int i = 0; i < 10'000; ++i) text += fmt::format(R"(,"m{0}":[{0},0.5,"\n"])", i);
    large_ = text + '}';
    ASSERT_EQ(server_->client().call("JSON.SET", "large", "$", large_).string(), "OK");
  }

  Disk disk_ = new_disk();
  std::optional<DiskServer> server_;
  std::string large_;
};

TEST_F(ModuleTypesTest, ADocumentIsOneStringOfJson) {
  start().given(R"(JSON.SET d $ '{"a": [1, 2.0]}')");
  EXPECT_EQ(body_of("d"), std::string(kJsonStart) + "\x05\x0d{\"a\":[1,2.0]}\0"s);
  // As a string that is a number.
  EXPECT_EQ(restore(kJsonStart, "\x05\xc0\x2a\0"s), "OK");
  server_->check("JSON.GET restored", "42");
  EXPECT_EQ(restore(kJsonStart, "\x05\x02[1\0"s), "-ERR Bad data format");
  EXPECT_EQ(restore(kJsonStart, "\x02\x01\0"s), "-ERR Bad data format");
}

TEST_F(ModuleTypesTest, AFilterIsItsSettingsAndItsBits) {
  start().given("BF.RESERVE f 0.1 10");
  server_->given("BF.ADD f item1");
  const auto fields = [](const std::string& bits) {
    return "\x02\x01\x02\x01\x02\x05\x02\x02"
           "\x02\x0a\x04\x9a\x99\x99\x99\x99\x99\xa9\x3f"
           "\x02\x05\x04\x4a\xf7\xd4\x9e\xde\xf0\x18\x40\x02"s +
           bits + "\x02\0\x05\x08\x01\x08\0\x80\0\x04\x20\0\x02\x01\0"s;
  };
  EXPECT_EQ(body_of("f"), std::string(kBloomStart) + fields("\x40\x40"));
  EXPECT_EQ(restore(kBloomStart, fields("\x40\x40")), "OK");
  server_->check("BF.MEXISTS restored item1 item2", "[1, 0]");
  EXPECT_EQ(restore(kBloomStart, fields("\x40\x48")), "-ERR Bad data format");
}

TEST_F(ModuleTypesTest, LargeOnesSurviveASnapshot) {
  start().given("BF.INSERT f CAPACITY 3 EXPANSION 30000 ITEMS a b c d e");
  set_large_document();
  const std::string filter = body_of("f");
  server_->given("SAVE");
  start();
  EXPECT_TRUE(body_of("f") == filter);
  EXPECT_TRUE(server_->ask("JSON.GET large") == large_);
}

TEST_F(ModuleTypesTest, TheAofDoesNotDependOnTheSettings) {
  start("appendonly yes\nbf-initial-size 2\nbf-expansion-factor 0");
  server_->given("BF.MADD f a b c");
  server_->given("BF.RESERVE large_filter 0.01 1000000");
  set_large_document();
  server_->given("JSON.MSET large $.m0 1 d $ [1]");
  server_->given("JSON.ARRAPPEND d $ 2");
  const std::string filter = body_of("f");
  start("appendonly yes\nproto-max-bulk-len 1mb");
  EXPECT_EQ(body_of("f"), filter);
  server_->check("BF.INFO large_filter CAPACITY", "[1000000]");
  server_->check("JSON.MGET large d $..m0", "[[1], []]");
  server_->check("JSON.GET d", "[1,2]");
}

TEST_F(ModuleTypesTest, ALargeDocumentIsSavedAndFreedInSlices) {
  start();
  set_large_document();
  const detail::CommandScope scope(*server_->engine());
  detail::Keyspace& keyspace = server_->engine()->keyspace();
  const detail::Entry& entry = *keyspace[detail::DbIndex{0}].find("large").entry;
  detail::ValueWriter writer(entry);
  std::size_t slices = 0;
  for (bool is_done = false; !is_done; ++slices) {
    detail::RdbWriter out;
    detail::Allowance allowance{.elements = 1000};
    is_done = writer.write(out, allowance);
    EXPECT_LT(out.size(), 70'000U);
  }
  EXPECT_GT(slices, 20U);

  const std::size_t used = server_->engine()->heap().used();
  keyspace.discard(entry.collection().clone());
  for (slices = 0; keyspace.reclaim(1000);) ++slices;
  EXPECT_GT(slices, 20U);
  EXPECT_EQ(server_->engine()->heap().used(), used);
}

}  // namespace
}  // namespace inlay::test
