#include "storage/keyspace/keyspace.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tests/storage/sample_keyspace.hpp"

namespace inlay::detail {
namespace {

struct Node {
  std::string name;
  std::string_view key() const { return name; }
};

class HashTableTest : public ::testing::Test {
 protected:
  void add(const std::string& name) {
    auto node = std::make_unique<Node>(Node{name});
    table_.insert(node.get());
    model_[name] = std::move(node);
  }
  void remove(const std::string& name) {
    table_.erase(model_.at(name).get());
    model_.erase(name);
  }
  void toggle(const std::string& name) { model_.contains(name) ? remove(name) : add(name); }

  void expect_equal_to_model() {
    ASSERT_EQ(table_.size(), model_.size());
    for (const auto& [name, node] : model_) ASSERT_EQ(table_.find(name), node.get()) << name;
    std::size_t visited = 0;
    table_.for_each([&](const Node* node) { visited += model_.count(node->name); });
    ASSERT_EQ(visited, model_.size());
  }

  Heap heap_{7};
  Random random_{1};
  std::map<std::string, std::unique_ptr<Node>> model_;
  HashTable<Node> table_{heap_};
};

TEST_F(HashTableTest, MatchesAMapWhileItGrowsAndShrinks) {
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 8000; ++i) {
      const std::string name = std::to_string(random_.below(6000));
      ASSERT_EQ(table_.find(name) != nullptr, model_.contains(name));
      toggle(name);
    }
    expect_equal_to_model();
    const std::size_t full = table_.memory_usage();
    while (model_.size() > 10) remove(std::string(table_.random(random_)->name));
    expect_equal_to_model();
    EXPECT_LT(table_.memory_usage(), full / 20);
  }
}

TEST_F(HashTableTest, ScanMissesNothingWhileTheTableIsResized) {
  for (int i = 0; i < 300; ++i) add("stays" + std::to_string(i));
  for (int walk = 0; walk < 10; ++walk) {
    std::set<std::string> seen;
    std::uint64_t cursor = 0;
    do {
      cursor = table_.scan(cursor, [&](const Node* node) {
        if (node->name.starts_with("stays")) seen.insert(node->name);
      });
      if (random_.below(40) != 0) continue;
      for (std::uint64_t i = random_.below(1500); i > 0; --i) toggle(std::to_string(i));
    } while (cursor != 0);
    ASSERT_EQ(seen.size(), 300U);
  }
}

TEST_F(HashTableTest, ScanOfAGrowingTableRepeatsNothing) {
  for (int i = 0; i < 500; ++i) add(std::to_string(i));
  std::set<std::string> seen;
  std::uint64_t cursor = 0;
  do {
    cursor =
        table_.scan(cursor, [&](const Node* node) { EXPECT_TRUE(seen.insert(node->name).second); });
    for (int i = 0; i < 4; ++i) add(std::to_string(model_.size()));
  } while (cursor != 0);
}

TEST_F(HashTableTest, PicksEachNodeAboutEquallyOften) {
  for (int i = 0; i < 100; ++i) add(std::to_string(i));
  std::map<const Node*, int> counts;
  for (int i = 0; i < 40000; ++i) ++counts[table_.random(random_)];
  ASSERT_EQ(counts.size(), 100U);
  for (const auto& entry : counts) EXPECT_NEAR(entry.second, 400, 100);
}

TEST_F(HashTableTest, AFailedAllocationChangesNothing) {
  int failures = 0;
  for (int i = 0; i < 6000; ++i) {
    heap_.fail_after(random_.below(3));
    try {
      toggle(std::to_string(random_.below(2000)));
    } catch (const std::bad_alloc&) {
      ++failures;
    }
  }
  EXPECT_GT(failures, 10);
  expect_equal_to_model();
  table_.drain([](const Node*) {});
  EXPECT_EQ(heap_.used(), 0U);
}

TEST_F(HashTableTest, ReseedingGivesAnOrderThatDependsOnTheKeysAlone) {
  Heap other_heap(99);
  HashTable<Node> other(other_heap);
  for (int i = 0; i < 200; ++i) add(std::to_string(i));
  for (const auto& entry : model_) other.insert(entry.second.get());
  const auto order = [](Heap& heap, HashTable<Node>& table) {
    heap.set_hash_seed(5);
    table.reseed();
    std::vector<const Node*> nodes;
    table.for_each([&](const Node* node) { nodes.push_back(node); });
    return nodes;
  };
  EXPECT_EQ(order(heap_, table_), order(other_heap, other));
  expect_equal_to_model();
}

TEST(HeapTest, BlocksOfEverySizeKeepTheirBytesAndAreCounted) {
  struct Block {
    char* bytes;
    std::size_t size;
    char fill;
  };
  Heap heap;
  Random random(2);
  std::vector<Block> blocks(200);
  const auto any_size = [&] { return 1 + random.below(std::size_t{1} << random.below(22)); };
  for (int step = 0; step < 3000; ++step) {
    Block& block = blocks[random.below(blocks.size())];
    const std::size_t size = any_size();
    if (block.bytes == nullptr) {
      block.bytes = static_cast<char*>(heap.allocate(size));
    } else {
      block.bytes = static_cast<char*>(heap.reallocate(block.bytes, block.size, size));
      ASSERT_EQ(block.bytes[0], block.fill);
      ASSERT_EQ(block.bytes[std::min(size, block.size) - 1], block.fill);
    }
    block = {block.bytes, size, static_cast<char>(step)};
    std::memset(block.bytes, block.fill, size);
  }
  std::size_t total = 0;
  for (const Block& block : blocks) total += Heap::good_size(block.size);
  EXPECT_EQ(heap.used(), total);
  for (const Block& block : blocks) heap.free(block.bytes, block.size);
  EXPECT_EQ(heap.used(), 0U);
}

TEST(HeapTest, FreedPagesGoBackToTheSystemOnlyWhenAskedAndInSlices) {
  constexpr std::size_t kMiB = 1 << 20;
  constexpr std::size_t kTotal = 16 * kMiB;
  for (const std::size_t size : {std::size_t{8192}, kMiB, kTotal}) {
    Heap heap;
    std::vector<char*> blocks(kTotal / size);
    for (char*& block : blocks)
      std::memset(block = static_cast<char*>(heap.allocate(size)), 1, size);
    const auto resident_bytes = [&] {
      const auto page = static_cast<std::size_t>(getpagesize());
      std::size_t bytes = 0;
      for (char* block : blocks) {
        for (char* at = block; at < block + size; at += page) {
          unsigned char state = 0;
          mincore(at - reinterpret_cast<std::uintptr_t>(at) % page, 1, &state);
          bytes += (state & 1) * page;
        }
      }
      return bytes;
    };
    for (char* block : blocks) heap.free(block, size);
    if (!Heap::is_pooled()) GTEST_SKIP() << "under a sanitizer, malloc has the pages";
    heap.trim();
    EXPECT_EQ(resident_bytes(), kTotal) << size;
    heap.give_back(2 * kMiB);
    EXPECT_NEAR(resident_bytes(), kTotal - 2 * kMiB, kMiB / 2.0) << size;
    while (heap.has_surplus()) heap.give_back(2 * kMiB);
    EXPECT_EQ(resident_bytes(), 0U) << size;
  }
}

TEST(HeapTest, AMappingIsCutOnlyWherePagesOf64KiBEnd) {
  if (!Heap::is_pooled()) GTEST_SKIP() << "under a sanitizer, malloc has the pages";
  constexpr std::size_t kLargePage = 64 << 10;
  constexpr std::size_t kSize = (8 << 20) + (16 << 10);
  Heap heap;
  char* block = static_cast<char*>(heap.allocate(kSize));
  heap.free(block, kSize);
  heap.trim();
  ASSERT_TRUE(heap.has_surplus());
  while (heap.has_surplus()) {
    heap.give_back(2 << 20);
    std::size_t mapped = 0;
    for (unsigned char state = 0; mapped < kSize && mincore(block + mapped, 1, &state) == 0;) {
      mapped += static_cast<std::size_t>(getpagesize());
    }
    EXPECT_EQ(mapped % kLargePage, 0U);
    EXPECT_EQ(mapped > 0, heap.has_surplus());
  }
}

TEST(HeapTest, ANewMappingFirstGivesBackAsMuchSurplus) {
  constexpr std::size_t kSize = 4 << 20;
  Heap heap;
  heap.free(heap.allocate(kSize), kSize);
  heap.trim();
  EXPECT_EQ(heap.has_surplus(), Heap::is_pooled());
  void* block = heap.allocate(2 * kSize);
  EXPECT_FALSE(heap.has_surplus());
  heap.free(block, 2 * kSize);
}

TEST(HeapTest, AFreedMappingServesTheNextBlockOfAboutItsSize) {
  if (!Heap::is_pooled()) GTEST_SKIP() << "under a sanitizer, malloc has the pages";
  constexpr std::size_t kMiB = 1 << 20;
  Heap heap;
  for (const std::size_t size : {10 * kMiB, kMiB, 3 * kMiB}) heap.free(heap.allocate(size), size);
  EXPECT_EQ(heap.free_in_pages(), 14 * kMiB);
  EXPECT_FALSE(heap.has_surplus());
  for (const std::size_t size : {11 * kMiB, 9 * kMiB}) {
    void* block = heap.allocate(size);
    std::memset(block, 1, size);
    EXPECT_EQ(heap.free_in_pages(), 4 * kMiB);
    heap.free(block, size);
  }
}

TEST(HeapTest, FreedMappingsPastABoundAreSurplus) {
  if (!Heap::is_pooled()) GTEST_SKIP() << "under a sanitizer, malloc has the pages";
  constexpr std::size_t kSize = 100 << 20;
  Heap heap;
  heap.free(heap.allocate(kSize), kSize);
  while (heap.has_surplus()) heap.give_back(2 << 20);
  EXPECT_EQ(heap.free_in_pages(), 32U << 20);
}

TEST(DatabaseTest, MatchesAMapThroughChangesAndFailedAllocations) {
  struct Value {
    std::string text;
    Deadline deadline;
  };
  Heap heap;
  Keyspace keyspace(heap, 1);
  Database& database = keyspace[DbIndex{}];
  std::map<std::string, Value> model;
  Random random(3);
  // Keys and values lie on both sides of the lengths at which their layout changes.
  const auto any_key = [&] {
    return std::string(random.below(2) * 253, 'k') + std::to_string(random.below(150));
  };

  for (int step = 0; step < 20000; ++step) {
    const std::string key = any_key();
    const std::string other = any_key();
    const std::size_t size = random.below(2) * 250 + random.below(10);
    const Deadline deadline = random.below(2) == 0
                                  ? Deadline()
                                  : from_unix_ms(static_cast<std::int64_t>(random.below(1000)));
    Slot slot = database.find(key);
    heap.fail_after(random.below(10));
    try {
      const std::uint64_t action = random.below(slot.entry != nullptr ? 5 : 2);
      if (action == 0) {
        const std::string text(size, static_cast<char>(step));
        database.put(slot, text, deadline);
        model[key] = {text, deadline};
      } else if (action == 1) {
        database.edit_string(slot, size);
        model[key].text.resize(std::max(size, model[key].text.size()));
      } else if (action == 2) {
        database.set_deadline(slot, deadline);
        model[key].deadline = deadline;
      } else if (action == 3) {
        database.erase(slot);
        model.erase(key);
      } else if (other != key) {
        Slot target = database.find(other);
        database.move(target, database, slot);
        model[other] = model.extract(key).mapped();
      }
    } catch (const std::bad_alloc&) {
      // The model has not changed either.
    }
    if (step % 200 != 0) continue;

    std::multiset<UnixTime> deadlines;
    ASSERT_EQ(database.size(), model.size());
    for (const auto& [name, value] : model) {
      const Entry* entry = database.find(name).entry;
      ASSERT_NE(entry, nullptr);
      ASSERT_EQ(entry->string(), value.text);
      ASSERT_EQ(entry->deadline(), value.deadline);
      if (value.deadline) deadlines.insert(*value.deadline);
    }
    ASSERT_EQ(database.deadline_count(), deadlines.size());
    ASSERT_EQ(database.timers().size(), deadlines.size());
    if (deadlines.empty()) continue;
    ASSERT_EQ(database.timers()[0].due(), *deadlines.begin());
    ASSERT_EQ(database.timers()[0].entry()->deadline(), *deadlines.begin());
  }
  database.free_incrementally(SIZE_MAX);
  EXPECT_EQ(heap.used(), 0U);
}

TEST(DatabaseTest, ASharedStringOutlivesChangesItsKeyAndTheHeap) {
  for (const std::size_t size : {LongString::kMinShared, std::size_t{1} << 20}) {
    std::vector<SharedBytes> shares;
    {
      SampleKeyspace sample;
      Database& database = sample.db();
      sample.put("k", std::string(size, 'a'));
      Slot slot = database.find("k");
      shares.push_back(slot.entry->share_string());
      database.put(slot, std::string(size, 'b'), {});
      shares.push_back(slot.entry->share_string());
      std::ranges::fill(database.edit_string(slot, size), 'c');
      shares.push_back(slot.entry->share_string());
      database.free_incrementally(SIZE_MAX);
      sample.keyspace.reclaim_all();
      EXPECT_EQ(sample.heap.used(), 0U);
    }
    char fill = 'a';
    for (const SharedBytes& share : shares) EXPECT_TRUE(share.view == std::string(size, fill++));
  }
}

TEST(DatabaseTest, AStringIsCopiedForAChangeOnlyWhileItIsShared) {
  SampleKeyspace sample;
  const std::string text(LongString::kMinShared, 'a');
  sample.put("k", text);
  Slot slot = sample.db().find("k");
  const std::string_view before = slot.entry->share_string().view;
  EXPECT_EQ(static_cast<const void*>(sample.db().edit_string(slot, 0).data()), before.data());

  SharedBytes share = slot.entry->share_string();
  sample.db().edit_string(slot, 0)[0] = 'b';
  share = {};
  // BITOP goes on reading a source that is also its target.
  EXPECT_TRUE(before == text);
}

TEST(KeyspaceTest, AFlushedDatabaseIsFreedInSlicesOnceNobodyHoldsIt) {
  Heap heap;
  Keyspace keyspace(heap, 1);
  for (int i = 0; i < 1000; ++i) {
    const std::string key = std::to_string(i);
    Slot slot = keyspace[DbIndex{}].find(key);
    keyspace[DbIndex{}].put(slot, "value", std::nullopt);
  }
  std::shared_ptr<Database> held = keyspace.share(DbIndex{});
  keyspace.flush(DbIndex{});
  EXPECT_EQ(keyspace[DbIndex{}].size(), 0U);
  EXPECT_FALSE(keyspace.reclaim(100));

  held.reset();
  int slices = 0;
  while (keyspace.reclaim(100)) ++slices;
  EXPECT_GE(slices, 10);
  EXPECT_EQ(heap.used(), 0U);
}

TEST(KeyspaceTest, TheElementsOfAKeyCountTowardsItsSlice) {
  SampleKeyspace sample;
  for (int i = 0; i < 100; ++i) sample.put(std::to_string(i), sample.make(kSetType, 500));
  sample.keyspace.flush(DbIndex{});
  int slices = 0;
  while (sample.keyspace.reclaim(500)) ++slices;
  EXPECT_GE(slices, 10);
}

}  // namespace
}  // namespace inlay::detail
