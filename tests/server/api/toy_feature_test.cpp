// A feature that the server has never heard of, added through the seams alone.

#include <gmock/gmock.h>

#include <cstdint>
#include <memory>
#include <string>

#include "server/api/assembly.hpp"
#include "server/api/local_client.hpp"
#include "server/config/codecs.hpp"
#include "server/core/call.hpp"
#include "server/core/info_report.hpp"

namespace inlay::detail {
namespace {

using ::testing::HasSubstr;

struct QuotaSettings {
  std::int64_t write_quota = 0;
};

// Lets each client run only so many writes, and counts the keys that change meanwhile.
class Quota final : public Feature {
 public:
  explicit Quota(Engine& engine) : Feature(engine) { apply_config(); }

  static void add_commands(CommandTable& table) {
    constexpr auto used = [](Call& call) {
      call.reply().integer(call.feature<Quota>().writes_.get(call.session()));
    };
    static constexpr Command kRows[] = {{.name = "quota", .run = used, .arity = 1}};
    table.add(Group::server, kRows);
  }
  static void add_directives(DirectiveTable& table) {
    static constexpr Directive kRows[] = {
        {"write-quota", codec::integer<&QuotaSettings::write_quota>(), "Writes for each client."}};
    table.effective.push_back({"Quota", kRows});
  }

  void apply_config() override {
    subscribe(Hook::before_command, limit() != 0);
    subscribe(Hook::key_changed, limit() != 0);
  }
  std::optional<std::string> refusal(Call& call) override {
    if (!call.flags().any(kWrite)) return std::nullopt;
    std::int64_t& writes = writes_.get(call.session());
    if (writes >= limit()) return "QUOTA used up";
    ++writes;
    return std::nullopt;
  }
  void key_changed(DbIndex, std::string_view, KeyChange) override { ++changes_; }
  bool release(Session& client) noexcept override {
    writes_.erase(client);
    return false;
  }
  void info(InfoSection section, InfoReport& report) override {
    if (section == InfoSection::stats) report.add("quota_changes", changes_);
  }

 private:
  std::int64_t limit() const { return engine_.settings<QuotaSettings>().write_quota; }

  SessionSlot<std::int64_t> writes_{*this};
  std::size_t changes_ = 0;
};

class ToyFeatureTest : public ::testing::Test {
 protected:
  std::shared_ptr<Engine> start() {
    add_standard_parts(registry);
    registry.add_feature<Quota>();
    return std::make_shared<Engine>(registry, Config{.listen = false}, Services{});
  }

  Registry registry;
  std::shared_ptr<Engine> engine = start();
  Client client = connect_locally(engine);
};

TEST_F(ToyFeatureTest, SeesNoCommandWhileItIsOff) {
  EXPECT_EQ(client.call("SET", "a", 1).string(), "OK");
  EXPECT_EQ(client.call("QUOTA").integer(), 0);
  EXPECT_THAT(client.call("INFO", "stats").string(), HasSubstr("quota_changes:0\r\n"));
}

TEST_F(ToyFeatureTest, HasItsDirectiveItsHooksAndItsPartOfASession) {
  EXPECT_EQ(client.call("CONFIG", "SET", "write-quota", 1).string(), "OK");
  EXPECT_EQ(client.call("CONFIG", "GET", "write-quota").array().at(1).string(), "1");
  EXPECT_EQ(client.call("MSET", "a", 1, "b", 2).string(), "OK");
  EXPECT_EQ(client.call("SET", "a", 3).string(), "QUOTA used up");
  EXPECT_EQ(client.call("GET", "a").string(), "1");
  EXPECT_EQ(client.call("QUOTA").integer(), 1);
  EXPECT_EQ(connect_locally(engine).call("QUOTA").integer(), 0);
  EXPECT_THAT(client.call("INFO", "stats").string(), HasSubstr("quota_changes:2\r\n"));

  client.call("RESET");
  EXPECT_EQ(client.call("SET", "a", 3).string(), "OK");
}

TEST_F(ToyFeatureTest, LeavesOtherServersAsTheyWere) {
  EXPECT_EQ(standard_registry().commands.named("quota"), nullptr);
  EXPECT_EQ(standard_registry().directives.find("write-quota"), nullptr);
}

}  // namespace
}  // namespace inlay::detail
