#include "storage/types/stream/stream.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace inlay::detail {
namespace {

using Words = std::vector<std::string>;
using Entries = std::vector<std::pair<StreamId, Words>>;

Entries entries_of(const Stream& stream, StreamRange range = {},
                   Stream::Order order = Stream::Order::rising) {
  Entries entries;
  for (auto entry = stream.read(range, order); entry.next();) {
    const StreamFields fields = entry.fields();
    entries.emplace_back(entry.id(), Words(fields.begin(), fields.end()));
  }
  return entries;
}

// Every group's pending entries, as each of its three indexes has them.
Words pending_of(const Stream& stream) {
  Words lines;
  for (const auto& [name, group] : stream.groups()) {
    const auto note = [&](StreamId id, std::string_view what) {
      lines.push_back(std::string(StreamIdText(id).view()) + " " + std::string(what));
    };
    for (const auto& [id, delivery] : group.pending()) note(id, delivery.consumer->name());
    for (const auto& [time, id] : group.pending_by_time())
      note(id, std::to_string(to_unix_ms(time)));
    for (const auto& [consumer_name, consumer] : group.consumers()) {
      for (const StreamId id : consumer.pending())
        note(id, "owned by " + std::string(consumer.name()));
    }
  }
  return lines;
}

class StreamTypeTest : public testing::Test {
 protected:
  void TearDown() override {
    stream_.reset();
    EXPECT_EQ(heap_.used(), 0U);
  }

  void append(StreamId id, const Words& words = {"name", "value"}) {
    stream_->append(id, std::vector<std::string_view>(words.begin(), words.end()), limits_);
  }

  void append_many(std::uint64_t count) {
    for (std::uint64_t ms = 1; ms <= count; ++ms) append({ms, 0});
  }

  // Makes each allocation of `change` fail in turn, and expects nothing to have changed.
  template <class Change>
  void expect_all_or_nothing(Change change) {
    const Entries entries = entries_of(*stream_);
    const Words pending = pending_of(*stream_);
    for (std::size_t allowed = 0;; ++allowed) {
      heap_.fail_after(allowed);
      try {
        change();
        heap_.stop_failing();
        EXPECT_GT(allowed, 0U);
        return;
      } catch (const std::bad_alloc&) {
        ASSERT_EQ(entries_of(*stream_), entries);
        ASSERT_EQ(stream_->size(), entries.size());
        ASSERT_EQ(pending_of(*stream_), pending);
      }
    }
  }

  Heap heap_;
  PackLimits limits_{.stream_node_entries = 5};
  Owned<Stream> stream_ = make_collection<Stream>(heap_);
};

TEST_F(StreamTypeTest, MatchesAMapUnderRandomChanges) {
  std::mt19937_64 random(1);
  std::map<StreamId, Words> model;
  const auto recent_id = [&] {
    return StreamId{stream_->last_id().ms - std::min(stream_->last_id().ms, random() % 30),
                    random() % 3};
  };
  for (int step = 0; step < 4000; ++step) {
    const auto choice = random() % 20;
    if (choice < 13) {
      const StreamId id = random() % 2 ? *stream_->last_id().next()
                                       : StreamId{stream_->last_id().ms + 1 + random() % 2, 0};
      Words words;
      for (auto pairs = 1 + random() % 2; pairs > 0; --pairs) {
        words.emplace_back(random() % 4 ? "usual" : "");
        words.emplace_back(random() % 4 ? random() % 9 : random() % 300,
                           static_cast<char>(random()));
      }
      append(id, words);
      model[id] = words;
    } else if (choice < 18) {
      const StreamId id = recent_id();
      ASSERT_EQ(stream_->erase(id), model.erase(id) == 1);
    } else if (choice == 18) {
      const StreamId id = recent_id();
      ASSERT_EQ(stream_->trim({.goal = id}).count,
                std::erase_if(model, [&](const auto& entry) { return entry.first < id; }));
    } else {
      const std::uint64_t length = random() % 40;
      stream_->trim({.goal = length});
      while (model.size() > length) model.erase(model.begin());
    }

    const StreamRange range{recent_id(), recent_id()};
    Entries expected;
    for (const auto& [id, words] : model) {
      if (range.first <= id && id <= range.last) expected.emplace_back(id, words);
    }
    ASSERT_EQ(stream_->size(), model.size()) << "step " << step;
    ASSERT_EQ(entries_of(*stream_, range), expected) << "step " << step;
    std::ranges::reverse(expected);
    ASSERT_EQ(entries_of(*stream_, range, Stream::Order::falling), expected) << "step " << step;
  }
}

TEST_F(StreamTypeTest, HoldsTheLowestAndHighestIdsInOneBlock) {
  append({0, 1});
  append(StreamId::max());
  EXPECT_EQ(stream_->block_count(), 1U);
  EXPECT_EQ(stream_->first_id(), (StreamId{0, 1}));
  EXPECT_EQ(stream_->top_id(), StreamId::max());
  EXPECT_EQ(StreamIdText(stream_->top_id()).view(), "18446744073709551615-18446744073709551615");
}

TEST_F(StreamTypeTest, ErasedEntriesStillFillTheirBlock) {
  append_many(5);
  stream_->erase({5, 0});
  append({6, 0});
  EXPECT_EQ(stream_->block_count(), 2U);
}

TEST_F(StreamTypeTest, WalkingByBlocksPassesOverAnEmptyOne) {
  append_many(12);
  stream_->erase({5, 0});
  stream_->erase({10, 0});
  stream_->trim({.goal = StreamId{5, 0}});

  std::vector<std::pair<std::uint64_t, std::uint64_t>> blocks;
  for (auto block = stream_->next_block({}); block;
       block = stream_->next_block(*block->last.next())) {
    blocks.emplace_back(block->first.ms, block->last.ms);
  }
  EXPECT_EQ(blocks, (decltype(blocks){{6, 9}, {11, 12}}));
  EXPECT_EQ(stream_->block_count(), 2U);
}

TEST_F(StreamTypeTest, TakesLowerIdsOnceItsHistoryIsWoundBack) {
  append({7, 0});
  append({8, 0});
  stream_->erase({8, 0});
  stream_->trim({.goal = StreamId{8, 0}});
  stream_->set_history({}, 0, {});
  append_many(12);
  EXPECT_EQ(entries_of(*stream_).size(), 12U);
  for (std::uint64_t ms = 1; ms <= 12; ++ms) EXPECT_TRUE(stream_->contains({ms, 0})) << ms;
}

TEST_F(StreamTypeTest, MemoryUsageFollowsTheHeap) {
  append_many(1000);
  StreamGroup* group = stream_->add_group("group");
  StreamConsumer* consumer = group->add_consumer("consumer", {});
  for (std::uint64_t ms = 1; ms <= 300; ++ms) group->set_pending({ms, 0}, {.consumer = consumer});
  stream_->trim({.goal = std::uint64_t{500}});
  EXPECT_LE(stream_->memory_usage(), heap_.used());
  EXPECT_GE(stream_->memory_usage(), heap_.used() * 8 / 10);
}

class StreamGroupTypeTest : public StreamTypeTest {
 protected:
  StreamGroupTypeTest() {
    append_many(10);
    group_->set_pending({1, 0}, {.consumer = ann_, .time = from_unix_ms(10)});
    group_->set_pending({2, 0}, {.consumer = ann_, .time = from_unix_ms(20)});
  }

  StreamGroup* group_ = stream_->add_group("group");
  StreamConsumer* ann_ = group_->add_consumer("ann", {});
  StreamConsumer* bob_ = group_->add_consumer("bob", {});
};

TEST_F(StreamGroupTypeTest, ReassigningAnEntryMovesItInEveryIndex) {
  group_->set_pending({1, 0}, {.consumer = bob_, .time = from_unix_ms(30)});
  EXPECT_EQ(pending_of(*stream_), (Words{"1-0 bob", "2-0 ann", "2-0 20", "1-0 30",
                                         "2-0 owned by ann", "1-0 owned by bob"}));
}

TEST_F(StreamGroupTypeTest, AConsumerTakesItsPendingEntriesWithIt) {
  group_->set_pending({3, 0}, {.consumer = bob_, .time = from_unix_ms(5)});
  group_->erase_consumer(*ann_);
  EXPECT_EQ(pending_of(*stream_), (Words{"3-0 bob", "3-0 5", "3-0 owned by bob"}));
}

TEST_F(StreamGroupTypeTest, ACloneOutlivesItsOriginal) {
  const Entries entries = entries_of(*stream_);
  const Words pending = pending_of(*stream_);
  const Owned<> copy = stream_->clone();
  stream_.reset();
  EXPECT_EQ(entries_of(static_cast<const Stream&>(*copy)), entries);
  EXPECT_EQ(pending_of(static_cast<const Stream&>(*copy)), pending);
}

TEST_F(StreamGroupTypeTest, AFailedAllocationChangesNothing) {
  expect_all_or_nothing([&] { append({11, 0}, {std::string(100, 'n'), "starts a block"}); });
  expect_all_or_nothing([&] { append({12, 0}, {"grows it", std::string(1000, 'v')}); });
  expect_all_or_nothing([&] { group_->set_pending({3, 0}, {.consumer = bob_}); });
  expect_all_or_nothing([&] { stream_->clone(); });
}

TEST_F(StreamGroupTypeTest, DismantlesInSlices) {
  int slices = 1;
  while (!stream_->free_incrementally(1)) ++slices;
  EXPECT_GE(slices, 6);
  EXPECT_EQ(heap_.used(), Heap::good_size(sizeof(Stream)));
}

}  // namespace
}  // namespace inlay::detail
