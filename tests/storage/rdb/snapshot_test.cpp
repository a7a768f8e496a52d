#include "storage/rdb/snapshot.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "protocol/number.hpp"
#include "storage/types/list/list.hpp"
#include "tests/storage/sample_keyspace.hpp"

namespace inlay::detail {
namespace {

// More elements than one slice takes.
constexpr std::size_t kHuge = 5000;

std::string noise(std::size_t size) {
  Random random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.next());
  return bytes;
}

class SnapshotTest : public testing::Test, public SampleKeyspace {
 protected:
  void begin() {
    expected_ = contents();
    file_.clear();
    encoder_.emplace(SnapshotEncoder::Options());
    snapshot.emplace(keyspace, SnapshotExtras());
  }

  // Returns how many bytes the slice saved.
  std::size_t slice() {
    const SnapshotChunk chunk = snapshot->next();
    file_ += encoder_->encode(chunk);
    return chunk.bytes.size();
  }

  // Finishes the snapshot, which must hold what was there at `begin`.
  void expect_the_starting_moment() {
    while (!snapshot->done()) slice();
    EXPECT_EQ(snapshot->keys_saved(), expected_.size());
    snapshot.reset();
    file_ += encoder_->finish();
    EXPECT_TRUE(loaded.load(file_).bytes_consumed == file_.size());
    EXPECT_TRUE(loaded.contents() == expected_);
  }

  void put_numbered(std::size_t count, unsigned index = 0) {
    for (std::size_t i = 0; i < count; ++i) put("k" + std::to_string(i), "100", {}, index);
  }

  void move(std::string_view from, unsigned from_index, std::string_view to, unsigned to_index) {
    Slot source = db(from_index).find(from);
    Slot target = db(to_index).find(to);
    db(to_index).move(target, db(from_index), source);
  }

  std::optional<Snapshot> snapshot;
  SampleKeyspace loaded;

 private:
  Contents expected_;
  std::optional<SnapshotEncoder> encoder_;
  std::string file_;
};

TEST_F(SnapshotTest, AnEmptyKeyspaceGivesAnEmptyFile) {
  begin();
  expect_the_starting_moment();
}

TEST_F(SnapshotTest, EveryTypeComesBackSmallAndLarge) {
  for (const std::size_t size : {std::size_t{1}, std::size_t{9}, kHuge}) put_every_type(size);
  put("", "", {}, 3);
  put(std::string(300, 'k'), "-2147483648", {}, 3);
  put("empty stream", make(kStreamType, 0));
  begin();
  expect_the_starting_moment();
}

TEST_F(SnapshotTest, LongStringsComeBackWhetherOrNotTheyCompress) {
  put("noise", noise(300'000));
  put("zeros", std::string(700'001, '\0'));
  put("mixed", std::string(100'000, '\0') + noise(200'001));
  EXPECT_LT(save().size(), 530'000U);
  begin();
  expect_the_starting_moment();
}

TEST_F(SnapshotTest, TheVersionIsTheLowestThatHoldsTheData) {
  put("hash", make(kHashType, 3), from_unix_ms(5));
  EXPECT_EQ(save().substr(0, 9), "REDIS0010");
  put("stream", make(kStreamType, 3), {}, 1);
  move("stream", 1, "moved", 2);
  EXPECT_EQ(save().substr(0, 9), "REDIS0011");
  put("expiring", make_expiring_hash(3, from_unix_ms(5)), from_unix_ms(9));
  EXPECT_EQ(save().substr(0, 9), "REDIS0012");
  erase("expiring");
  EXPECT_EQ(save().substr(0, 9), "REDIS0011");
  put("moved", "text", {}, 2);
  EXPECT_EQ(save().substr(0, 9), "REDIS0010");
}

TEST_F(SnapshotTest, NoSliceTakesAHugeValueWhole) {
  put("string", noise(2'000'000));
  put("list", make(kListType, 4 * kHuge));
  begin();
  while (!snapshot->done()) EXPECT_LT(slice(), 400'000U);
  expect_the_starting_moment();

  erase("string");
  Snapshot list_only(keyspace, {});
  list_only.next();
  EXPECT_EQ(list_only.keys_saved(), 0U);
}

TEST_F(SnapshotTest, KeysSavedInTheMiddleOfAHugeValueWaitForItsEnd) {
  put("huge", make(kSetType, 3 * kHuge));
  put_numbered(10, 1);
  put_numbered(10, 2);
  begin();
  slice();
  put("k1", "changed", {}, 2);
  slice();
  erase("k1", 1);
  expect_the_starting_moment();
}

TEST_F(SnapshotTest, AHugeValueThatChangesHalfwayIsFinishedFirst) {
  put("huge", make(kListType, 2 * kHuge));
  begin();
  slice();
  auto& list = static_cast<List&>(db().edit_collection(db().find("huge")));
  list.pop(ListEnd::back, 2 * kHuge - 1);
  expect_the_starting_moment();
}

TEST_F(SnapshotTest, AHugeValueCanBeSavedAheadInSlices) {
  put("open", make(kSetType, 3 * kHuge));
  put("wanted", make(kListType, 3 * kHuge), {}, 1);
  put("small", "v", {}, 1);
  begin();
  slice();
  SnapshotHook& hook = *keyspace.snapshot_hook();
  EXPECT_FALSE(hook.is_slow_to_save(*db(1).find("small").entry));
  int slices = 0;
  for (Entry& wanted = *db(1).find("wanted").entry; hook.is_slow_to_save(wanted); ++slices) {
    hook.save_slice(db(1), wanted);
  }
  EXPECT_GT(slices, 2);
  EXPECT_EQ(snapshot->keys_saved(), 2U);
  static_cast<List&>(db(1).edit_collection(db(1).find("wanted"))).pop(ListEnd::back, kHuge);
  expect_the_starting_moment();
}

TEST_F(SnapshotTest, DeletedHugeValuesAreKeptUntilSavedAndThenFreed) {
  put_every_type(kHuge);
  put("long string", noise(1'000'000));
  const Contents keys = contents();
  begin();
  slice();
  const std::size_t used = heap.used();
  for (const auto& [name, value] : keys) erase(name.substr(2));
  keyspace.reclaim_all();
  EXPECT_GT(heap.used(), used / 2);
  expect_the_starting_moment();
  keyspace.reclaim_all();
  EXPECT_LT(heap.used(), 1000U);
}

TEST_F(SnapshotTest, SwappingAndFlushingChangeNothingInIt) {
  put_numbered(kHuge, 0);
  put_numbered(20, 1);
  begin();
  slice();
  keyspace.swap(DbIndex{0}, DbIndex{1});
  put("k1", "changed", {}, 0);
  keyspace.flush(DbIndex{1});
  keyspace.reclaim_all();
  put("k2", "new", {}, 1);
  expect_the_starting_moment();
}

TEST_F(SnapshotTest, AShrinkingTableLosesNoKey) {
  put_numbered(2 * kHuge);
  begin();
  slice();
  for (std::size_t i = 100; i < 2 * kHuge; ++i) erase("k" + std::to_string(i));
  expect_the_starting_moment();
}

TEST_F(SnapshotTest, CancelledSnapshotsLeaveTheNextOneWhole) {
  put_numbered(5);
  for (int i = 0; i < 511; ++i) Snapshot(keyspace, {});
  begin();
  expect_the_starting_moment();
}

TEST_F(SnapshotTest, CancellingFreesTheValuesThatItKept) {
  put("a", make(kSortedSetType, kHuge));
  put("b", make(kSortedSetType, kHuge));
  begin();
  slice();
  erase("a");
  erase("b");
  snapshot.reset();
  keyspace.reclaim_all();
  EXPECT_LT(heap.used(), 1000U);
}

class TransferTest : public SnapshotTest, public testing::WithParamInterface<std::uint64_t> {
 protected:
  static constexpr std::size_t kAccounts = 4000;

  struct Account {
    std::string key;
    unsigned index;
  };

  void add(const Account& account, std::int64_t amount) {
    const Entry& entry = *db(account.index).find(account.key).entry;
    put(account.key, NumberText(*parse_integer(entry.string()) + amount), entry.deadline(),
        account.index);
  }

  void change_something() {
    Account& account = accounts[random.below(accounts.size())];
    const std::uint64_t choice = random.below(1000);
    if (choice < 500) {
      const auto amount = static_cast<std::int64_t>(random.below(200));
      add(account, -amount);
      add(accounts[random.below(accounts.size())], amount);
    } else if (choice < 700) {
      const Account target{"k" + std::to_string(next_name++), static_cast<unsigned>(choice % 2)};
      move(account.key, account.index, target.key, target.index);
      account = target;
    } else if (choice < 800) {
      Slot slot = db(account.index).find(account.key);
      db(account.index).set_deadline(slot, choice % 2 ? Deadline(from_unix_ms(7)) : std::nullopt);
    } else if (choice < 995) {
      accounts.push_back({"k" + std::to_string(next_name++), 0});
      put(accounts.back().key, "0");
    } else if (choice < 998) {
      keyspace.swap(DbIndex{0}, DbIndex{1});
      for (Account& each : accounts) each.index ^= 1;
    } else {
      erase("huge", random.below(2));
    }
  }

  Random random{GetParam()};
  std::vector<Account> accounts;
  std::size_t next_name = kAccounts;
};

TEST_P(TransferTest, TheTotalHoldsWhileSlicesAndWritesInterleave) {
  for (unsigned i = 0; i < kAccounts; ++i) {
    accounts.push_back({"k" + std::to_string(i), i % 2});
    put(accounts.back().key, "100", {}, i % 2);
  }
  put("huge", make(kHashType, kHuge), {}, 0);
  put("huge", make(kListType, kHuge), {}, 1);

  begin();
  while (!snapshot->done()) {
    for (std::uint64_t changes = random.below(600); changes > 0; --changes) change_something();
    slice();
  }
  expect_the_starting_moment();

  std::int64_t total = 0;
  for (const auto& [key, value] : loaded.contents()) total += parse_integer(value).value_or(0);
  EXPECT_EQ(total, std::int64_t{100} * kAccounts);
}

INSTANTIATE_TEST_SUITE_P(Seeds, TransferTest, testing::Values(1, 2, 3, 4));

}  // namespace
}  // namespace inlay::detail
