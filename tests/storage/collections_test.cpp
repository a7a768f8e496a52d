#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <new>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/types/hash.hpp"
#include "storage/types/list.hpp"
#include "storage/types/set.hpp"

namespace inlay::detail {
namespace {

using Strings = std::vector<std::string>;

class CollectionTest : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(heap_.used(), 0U) << "a block was not freed"; }

  // Runs a change, in one case of four with an allocation set to fail. True if it went through.
  template <class Change>
  bool attempt(Change change) {
    if (random_.below(4) == 0) heap_.fail_after(random_.below(3));
    bool done = true;
    try {
      change();
    } catch (const std::bad_alloc&) {
      done = false;
      ++failures_;
    }
    heap_.stop_failing();
    return done;
  }

  // Mostly short, with few distinct values, and now and then on the edge of a length encoding.
  std::string text(std::uint64_t longest) {
    constexpr std::uint64_t kEdges[] = {127, 128, 254, 255, 256, 3000, 9000};
    const std::uint64_t size = random_.below(10) == 0 ? kEdges[random_.below(7)] : random_.below(6);
    std::string result(std::min(size, longest), static_cast<char>('a' + random_.below(2)));
    return result;
  }

  static std::string sixteen_bytes(int number) { return std::to_string(1000000000000000 + number); }

  Heap heap_;
  Random random_{7};
  PackLimits limits_;
  int failures_ = 0;
};

class ListTest : public CollectionTest {
 protected:
  using Model = std::deque<std::string>;

  void change_both(List& list, Model& model, bool growing) {
    const bool front = random_.below(2) == 0;
    const ListEnd side = front ? ListEnd::front : ListEnd::back;
    const std::string item = text(9000);
    const std::size_t index = random_.below(model.size());
    const std::uint64_t choice = model.empty() ? 0 : random_.below(growing ? 16 : 22);
    if (choice < 9) {
      if (attempt([&] { list.push(side, item, limits_); })) {
        model.insert(front ? model.begin() : model.end(), item);
      }
    } else if (choice < 12) {
      if (attempt([&] { list.insert(index, item, limits_); })) {
        model.insert(model.begin() + index, item);
      }
    } else if (choice < 14) {
      if (attempt([&] { list.replace(index, item, limits_); })) model[index] = item;
    } else if (choice < 15) {
      const std::size_t most = growing ? 2 : 1 + random_.below(30);
      std::size_t removed = 0;
      ASSERT_TRUE(attempt([&] { removed = list.remove(item, side, most, limits_); }));
      ASSERT_EQ(removed, remove(model, item, front, most));
    } else {
      const std::size_t count = std::min(model.size(), random_.below(growing ? 3 : 8));
      ASSERT_EQ(list.peek(side), front ? model.front() : model.back());
      ASSERT_TRUE(attempt([&] { list.pop(side, count); }));
      const auto first = front ? model.begin() : model.end() - count;
      model.erase(first, first + count);
    }
  }

  static std::size_t remove(Model& model, const std::string& item, bool front, std::size_t most) {
    if (!front) std::reverse(model.begin(), model.end());
    std::size_t removed = 0;
    std::erase_if(model, [&](const std::string& other) {
      if (other != item || removed == most) return false;
      ++removed;
      return true;
    });
    if (!front) std::reverse(model.begin(), model.end());
    return removed;
  }

  static void expect_same(const List& list, const Model& model) {
    ASSERT_EQ(list.size(), model.size());
    ASSERT_TRUE(std::equal(list.begin(), list.end(), model.begin(), model.end()));
    if (model.empty()) return;
    List::Iterator at = list.at(model.size() - 1);
    for (auto item = model.rbegin(); item != model.rend(); ++item, --at) ASSERT_EQ(*at, *item);
  }
};

TEST_F(ListTest, MatchesADequeThroughFailedAllocations) {
  for (const std::int64_t chunk_size : {-2, -1, 1, 5, 40}) {
    SCOPED_TRACE(chunk_size);
    limits_.list_size = chunk_size;
    List list(heap_);
    Model model;
    for (int step = 0; step < 3000; ++step) {
      ASSERT_NO_FATAL_FAILURE(change_both(list, model, step % 1500 < 900)) << step;
      if (step % 25 != 0 || model.empty()) continue;
      ASSERT_NO_FATAL_FAILURE(expect_same(list, model)) << step;
      const std::size_t index = random_.below(model.size());
      ASSERT_EQ(*list.at(index), model[index]);
      ASSERT_EQ(list.memory_usage() - sizeof list, heap_.used());
      attempt([&] { expect_same(static_cast<List&>(*list.clone()), model); });
    }
  }
  EXPECT_GT(failures_, 100);
}

TEST_F(ListTest, AShortItemCostsLittleMoreThanOneByte) {
  for (const ListEnd side : {ListEnd::front, ListEnd::back}) {
    List list(heap_);
    for (int i = 0; i < 50000; ++i) list.push(side, "0123456789abcdef", limits_);
    EXPECT_LT(heap_.used(), 50000 * 17.3);
  }
}

TEST_F(ListTest, ThinningItOutGivesMemoryBack) {
  List list(heap_);
  for (int i = 0; i < 20000; ++i) list.push(ListEnd::back, i % 50 == 0 ? "keep" : "drop", limits_);
  EXPECT_EQ(list.remove("drop", ListEnd::back, SIZE_MAX, limits_), 19600U);
  EXPECT_LT(heap_.used(), 400U * 5 * 2);
}

TEST_F(ListTest, InsertingInTheMiddleKeepsChunksWellFilled) {
  List list(heap_);
  for (int i = 0; i < 10000; ++i) list.insert(list.size() / 2, "0123456789abcdef", limits_);
  EXPECT_LT(heap_.used(), 10000U * 26);
}

TEST_F(ListTest, PushesToAlternateEndsSeldomMoveTheChunk) {
  List list(heap_);
  heap_.fail_after(30);
  for (int i = 0; i < 400; ++i) {
    ASSERT_NO_THROW(list.push(i % 2 == 0 ? ListEnd::front : ListEnd::back, "0123456789", limits_));
  }
}

class SetTest : public CollectionTest {
 protected:
  static Strings members(const Set& set) {
    Strings result;
    set.for_each([&](std::string_view member) { result.emplace_back(member); });
    return result;
  }

  void fill(Set& set, const Strings& added) {
    for (const std::string& member : added) set.insert(member, limits_);
  }

  std::string member(bool integers_only) {
    if (!integers_only && random_.below(8) == 0) return text(300);
    const auto magnitude = std::int64_t{1} << (7 + 8 * random_.below(7));
    const auto nudge = static_cast<std::int64_t>(random_.below(4));
    return std::to_string((random_.below(2) == 0 ? magnitude : -magnitude) - nudge);
  }
};

TEST_F(SetTest, MatchesAStandardSetThroughFailedAllocations) {
  for (int round = 0; round < 40; ++round) {
    limits_.set_integer_entries = static_cast<std::int64_t>(random_.below(60));
    limits_.set_entries = static_cast<std::int64_t>(random_.below(60));
    limits_.set_value = round % 2 == 0 ? 300 : 10;
    Set set(heap_);
    std::set<std::string> model;
    for (int step = 0; step < 300; ++step) {
      const std::string name = member(step < round * 5);
      bool changed = false;
      if (random_.below(3) == 0) {
        ASSERT_TRUE(attempt([&] { changed = set.erase(name); }));
        ASSERT_EQ(changed, model.erase(name) == 1);
      } else if (attempt([&] { changed = set.insert(name, limits_); })) {
        ASSERT_EQ(changed, model.insert(name).second);
      }
      ASSERT_EQ(set.contains(name), model.contains(name));
      ASSERT_EQ(set.size(), model.size());
    }
    attempt([&] {
      Strings seen = members(static_cast<Set&>(*set.clone()));
      std::sort(seen.begin(), seen.end());
      EXPECT_EQ(seen, Strings(model.begin(), model.end()));
    });
  }
  EXPECT_GT(failures_, 100);
}

TEST_F(SetTest, IntegersAreSortedUntilAStringJoinsThem) {
  Set set(heap_);
  fill(set, {"5", "-9223372036854775808", "128", "9223372036854775807", "-129", "007", "1"});
  EXPECT_EQ(members(set), (Strings{"-9223372036854775808", "-129", "5", "128",
                                   "9223372036854775807", "007", "1"}));
}

TEST_F(SetTest, LimitsBeyondWhatCanBePackedAreSafe) {
  limits_.set_value = limits_.set_entries = limits_.set_integer_entries = INT64_MAX;
  Set strings(heap_);
  for (int i = 0; i < 100; ++i) strings.insert(std::string(1000, 'x') + std::to_string(i), limits_);
  EXPECT_EQ(members(strings).size(), 100U);
  Set integers(heap_);
  for (int i = 0; i < 9000; ++i) integers.insert(std::to_string(INT64_MIN + i), limits_);
  EXPECT_EQ(members(integers).size(), 9000U);
}

TEST_F(SetTest, AScanSeesEachMemberOnce) {
  Set set(heap_);
  for (int i = 0; i < 1000; ++i) set.insert(sixteen_bytes(i), limits_);
  Strings seen;
  std::uint64_t cursor = 0;
  do {
    cursor = set.scan(cursor, [&](std::string_view name) { seen.emplace_back(name); });
  } while (cursor != 0);
  EXPECT_EQ(seen.size(), 1000U);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 1000U);
}

TEST_F(SetTest, SamplesWithoutRepeatsAreDistinctAndReachEveryMember) {
  for (const auto& [prefix, size] : {std::pair{"", 40}, {"m", 40}, {"m", 160}}) {
    Set set(heap_);
    for (int i = 0; i < size; ++i) set.insert(prefix + std::to_string(i), limits_);
    for (const std::size_t count : {1, 15, 39}) {
      std::set<std::string> reached;
      for (std::size_t drawn = 0; drawn < 20U * size; drawn += count) {
        std::set<std::string> sample;
        set.sample(random_, count, Repeats::forbidden, [&](auto name) { sample.emplace(name); });
        ASSERT_EQ(sample.size(), count);
        reached.merge(sample);
      }
      EXPECT_EQ(reached.size(), set.size());
    }
  }
}

TEST_F(SetTest, AMemberOfALargeSetSpendsOneByteBesideItsBucket) {
  limits_.set_entries = 0;
  Set set(heap_);
  set.insert("first", limits_);
  const std::size_t before = heap_.used();
  set.insert("fifteen bytes..", limits_);
  EXPECT_EQ(heap_.used() - before, 16U);
}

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

TEST_F(CollectionTest, LargeValuesAreDismantledInSlices) {
  List list(heap_);
  Set set(heap_);
  Hash hash(heap_);
  limits_.list_size = 10;
  for (int i = 0; i < 2000; ++i) {
    list.push(ListEnd::back, sixteen_bytes(i), limits_);
    set.insert(sixteen_bytes(i), limits_);
    hash.put({sixteen_bytes(i), "v", from_unix_ms(i)}, limits_);
  }
  for (Collection* value : std::vector<Collection*>{&list, &set, &hash}) {
    int slices = 1;
    while (!value->free_incrementally(100)) ASSERT_LT(++slices, 100);
    EXPECT_GT(slices, 10);
  }
}

}  // namespace
}  // namespace inlay::detail
