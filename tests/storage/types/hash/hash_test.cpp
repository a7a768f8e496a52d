#include "storage/types/hash/hash.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "tests/storage/types/collection_test.hpp"

namespace inlay::detail {
namespace {

class HashTest : public CollectionTest {
 protected:
  using Model = std::map<std::string, std::pair<std::string, std::optional<UnixTime>>>;

  static Model contents(const Hash& hash) {
    Model result;
    hash.for_each([&](const HashField& field) {
      result.try_emplace(std::string(field.name), field.value, field.deadline);
    });
    return result;
  }

  static std::optional<UnixTime> soonest(const Model& model) {
    std::optional<UnixTime> result;
    for (const auto& [name, field] : model) {
      if (field.second && (!result || *field.second < *result)) result = field.second;
    }
    return result;
  }

  static void expire_both(Hash& hash, Model& model, UnixTime now) {
    const Strings names = hash.remove_expired(now, 3);
    for (const std::string& name : names) {
      ASSERT_LT(model.at(name).second, now);
      ASSERT_EQ(model.at(name).second, soonest(model));
      model.erase(name);
    }
    ASSERT_TRUE(names.size() == 3 || soonest(model).value_or(now) >= now);
  }

  void change_both(Hash& hash, Model& model, bool timed) {
    const std::string name = "f" + std::to_string(random_.below(40));
    const std::string value = text(256);
    std::optional<UnixTime> deadline;
    if (timed && random_.below(3) > 0) deadline = from_unix_ms(random_.next() % 50);
    const std::uint64_t choice = random_.below(10);
    bool changed = false;
    if (choice < 5) {
      if (attempt([&] { changed = hash.put({name, value, deadline}, limits_); })) {
        ASSERT_EQ(changed, model.insert_or_assign(name, std::pair(value, deadline)).second);
      }
    } else if (choice < 8 && model.contains(name)) {
      if (attempt([&] { hash.set_deadline(name, deadline); })) model[name].second = deadline;
    } else if (choice < 9) {
      ASSERT_TRUE(attempt([&] { changed = hash.erase(name); }));
      ASSERT_EQ(changed, model.erase(name) == 1);
    } else if (deadline) {
      expire_both(hash, model, *deadline);
    }
    ASSERT_EQ(hash.find(name).has_value(), model.contains(name));
  }
};

TEST_F(HashTest, MatchesAMapThroughFailedAllocations) {
  for (int round = 0; round < 20; ++round) {
    limits_.hash_entries = static_cast<std::int64_t>(random_.below(50));
    limits_.hash_value = round % 4 == 0 ? 64 : 256;
    Hash hash(heap_);
    Model model;
    for (int step = 0; step < 400; ++step) {
      ASSERT_NO_FATAL_FAILURE(change_both(hash, model, step > round * 5));
      ASSERT_EQ(hash.size(), model.size());
      ASSERT_EQ(hash.next_deadline(), soonest(model));
      if (step % 20 != 0) continue;
      ASSERT_EQ(contents(hash), model);
      attempt([&] { EXPECT_EQ(contents(static_cast<Hash&>(*hash.clone())), model); });
    }
  }
  EXPECT_GT(failures_, 100);
}

TEST_F(HashTest, FieldsWithDeadlinesComeFirstInASmallHash) {
  Hash hash(heap_);
  for (const char* name : {"a", "b", "c", "d", "e"}) hash.put({name, "v", {}}, limits_);
  hash.set_deadline("d", from_unix_ms(20));
  hash.set_deadline("a", from_unix_ms(30));
  hash.set_deadline("e", from_unix_ms(10));
  hash.set_deadline("a", std::nullopt);
  std::string order;
  hash.for_each([&](const HashField& field) { order += field.name; });
  EXPECT_EQ(order, "edbca");
}

TEST_F(HashTest, ASmallHashSpendsTwoBytesAField) {
  const Owned<Hash> hash = make_collection<Hash>(heap_);
  for (const char* name : {"f1", "f2", "f3", "f4"}) hash->put({name, "value---", {}}, limits_);
  EXPECT_EQ(heap_.used(), 32U + 4 * 12);
}

}  // namespace
}  // namespace inlay::detail
