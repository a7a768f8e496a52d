// A type that the server's sources know nothing of, added by one row. It is a stack of numbers,
// saved as a Redis module would save it.

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "server/api/assembly.hpp"
#include "server/commands/collections.hpp"
#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "tests/support/disk_server.hpp"

namespace inlay::detail {

extern const ValueType kStackType;

namespace {

// The sizes of the stacks that were given to `free_incrementally`. Used under the command lock.
std::vector<std::size_t> sizes_before_slices;

class Stack final : public CollectionOf<Stack, kStackType> {
 public:
  explicit Stack(Heap& heap) : CollectionOf(heap), numbers(heap) {}

  std::size_t size() const override { return numbers.size(); }
  std::string_view encoding() const override { return "vector"; }
  std::size_t memory_usage() const override {
    return sizeof(Stack) + numbers.capacity() * sizeof(std::uint64_t);
  }
  Owned<> clone() const override {
    auto copy = make_collection<Stack>(heap());
    copy->numbers = numbers;
    return copy;
  }
  bool free_incrementally(std::size_t elements) noexcept override {
    sizes_before_slices.push_back(size());
    numbers.resize(size() - std::min(size(), elements));
    return numbers.empty();
  }

  std::vector<std::uint64_t, HeapAllocator<std::uint64_t>> numbers;
};

constexpr RdbTag kTags[] = {RdbTag::module};
// In a module's value, this comes before each unsigned number.
constexpr std::uint64_t kUnsigned = 2;

void load(ValueReader& from) {
  const auto next = [&] {
    if (from.in().length() != kUnsigned) from.in().damaged("a stack with no number");
    return from.in().length();
  };
  for (std::uint64_t left = next(); left > 0; --left) {
    const std::uint64_t number = next();
    if (auto* stack = from.open<Stack>()) stack->numbers.push_back(number);
  }
}

RdbLayout layout(const Collection& /*value*/) { return {RdbTag::module}; }

bool save(const Collection& value, ValueOutput& to) {
  to.out.length(kUnsigned);
  to.out.length(to.is_start ? value.size() : value.as<Stack>().numbers[to.position++]);
  return to.position < value.size();
}

std::uint64_t digest(const Collection& value, UnixTime /*now*/) {
  Digest result;
  for (const std::uint64_t number : value.as<Stack>().numbers) result << number;
  return result.value();
}

std::vector<std::string> describe(const Collection& value, UnixTime /*now*/) {
  std::vector<std::string> texts;
  texts.reserve(value.size());
  for (const std::uint64_t n : value.as<Stack>().numbers) texts.push_back(std::to_string(n));
  return texts;
}

// Pushes the numbers from 1 to its argument.
void push(Call& call) {
  const std::size_t count = to_count(call.arg(2));
  auto stack = call.write<Stack>(call.key());
  stack.ensure();
  for (std::size_t i = 1; i <= count; ++i) stack->numbers.push_back(i);
  stack.changed("stack.push");
  call.reply().count(stack->size());
}

void pop(Call& call) {
  auto stack = call.write<Stack>(call.key());
  if (!stack) return call.reply().null();
  call.reply().count(stack->numbers.back());
  stack->numbers.pop_back();
  stack.changed("stack.pop");
}

// clang-format off
constexpr Command kCommands[] = {
    {.name = "stack.push", .run = push, .arity = 3, .flags = kWrite, .keys = {key_at(1, kRW | kInsert)}},
    {.name = "stack.pop", .run = pop, .arity = 2, .flags = kWrite, .keys = {key_at(1, kRW | kDelete)}},
    {.name = "stack.len", .run = count_elements<Stack>, .arity = 2, .flags = kReadOnly, .keys = {key_at(1, kRO)}},
};
// clang-format on

void add_stack_commands(CommandTable& table) { table.add(Group::generic, kCommands); }
void add_no_commands(CommandTable& /*table*/) {}

}  // namespace

constinit const ValueType kStackType = {
    .name = "toy-stack",
    .rdb_tags = kTags,
    .module_version = 1,
    .load = load,
    .layout = layout,
    .save = save,
    .digest = digest,
    .describe = describe,
};

namespace {

using test::mentions;

class ToyTypeTest : public testing::Test {
 protected:
  ToyTypeTest() {
    add_standard_parts(registry_);
    registry_.add_type(kStackType, add_stack_commands);
  }

  // Stops the server that is running, and starts one on the same disk.
  test::DiskServer& start(std::string_view directives = "") {
    return server_.emplace(disk_, directives, test::DiskServer::Setup{.registry = &registry_});
  }

  Registry registry_;
  test::Disk disk_ = test::new_disk();
  std::optional<test::DiskServer> server_;
};

TEST_F(ToyTypeTest, TheGenericCommandsKnowIt) {
  auto& server = start("enable-test-commands yes");
  server.check("STACK.PUSH s 3", "3");
  server.given("RPUSH list a");
  server.check("TYPE s", "toy-stack");
  server.check("OBJECT ENCODING s", "vector");
  server.check("SCAN 0 TYPE toy-stack", "[0, [s]]");
  EXPECT_TRUE(mentions(server.ask("INLAY DUMP"), {"toy-stack = [1, 2, 3]"}));
  EXPECT_TRUE(mentions(server.ask("LLEN s"), {"WRONGTYPE"}));
  EXPECT_TRUE(mentions(server.ask("STACK.LEN list"), {"WRONGTYPE"}));
  EXPECT_TRUE(mentions(server.ask("STACK.PUSH list 1"), {"WRONGTYPE"}));
  server.check("TYPE list", "list");

  const int small = std::stoi(server.ask("MEMORY USAGE s"));
  server.given("STACK.PUSH s 1000");
  EXPECT_GE(std::stoi(server.ask("MEMORY USAGE s")), small + 7900);
}

TEST_F(ToyTypeTest, ACopyIsIndependentAndAnEmptyStackIsNoKey) {
  auto& server = start();
  server.given("STACK.PUSH s 1");
  server.check("COPY s copy", "1");
  server.check("STACK.POP s", "1");
  server.check("EXISTS s", "0");
  server.check("STACK.POP copy", "1");
}

TEST_F(ToyTypeTest, SurvivesDumpAndRestore) {
  auto& server = start();
  server.given("STACK.PUSH s 3");
  const std::string payload = server.ask("DUMP s");
  server.check("RESTORE restored 0 " + quote_arg(payload), "OK");
  server.check("DUMP restored", payload);
  server.check("STACK.POP restored", "3");
}

TEST_F(ToyTypeTest, SurvivesASaveInSlicesAndAReload) {
  start().given("STACK.PUSH s 20000");
  server_->given("SAVE");
  start().check("STACK.LEN s", "20000");
  server_->check("STACK.POP s", "20000");

  server_.reset();
  EXPECT_TRUE(mentions(test::start_refusal(disk_, ""), {"the module type 'toy-stack'"}));
}

TEST_F(ToyTypeTest, SurvivesTheAofAndItsRewrite) {
  start("appendonly yes").given("STACK.PUSH rewritten 5");
  server_->given("BGREWRITEAOF");
  server_->settle();
  server_->given("STACK.POP rewritten");
  server_->given("STACK.PUSH logged 2");
  start("appendonly yes").check("STACK.POP rewritten", "4");
  server_->check("STACK.POP logged", "2");
}

TEST_F(ToyTypeTest, ALargeOneIsFreedInSlices) {
  auto& server = start();
  sizes_before_slices.clear();
  server.given("STACK.PUSH s 100000");
  server.given("DEL s");
  const CommandScope scope(*server.engine());
  while (server.engine()->keyspace().reclaim(1000)) {
  }
  ASSERT_GT(sizes_before_slices.size(), 2U);
  EXPECT_EQ(sizes_before_slices.front(), 100000U);
  EXPECT_EQ(server.engine()->keyspace().pending_reclaims(), 0U);
}

TEST_F(ToyTypeTest, IsToldFromAnotherTypeWithoutACodeOfItsOwn) {
  static constexpr ValueType kOther = {.name = "other"};
  auto& server = start();
  server.given("STACK.PUSH s 1");
  const CommandScope scope(*server.engine());
  const Entry& entry = *server.engine()->keyspace()[DbIndex{0}].find("s").entry;
  EXPECT_TRUE(entry.holds(kStackType));
  EXPECT_FALSE(entry.holds(kOther));
}

TEST_F(ToyTypeTest, ARowThatCouldBeTakenForAnotherIsRefused) {
  for (const ValueType& type :
       {ValueType{.name = "list"}, ValueType{.name = "new", .code = TypeCode{1}},
        ValueType{.name = "short", .rdb_tags = kTags}}) {
    EXPECT_THROW(registry_.add_type(type, add_no_commands), std::logic_error) << type.name;
  }
}

}  // namespace
}  // namespace inlay::detail
