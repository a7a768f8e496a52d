// Setting, merging, clearing and deleting any value of a document.

#include <algorithm>

#include "server/commands/json/commands.hpp"
#include "server/commands/json/json_call.hpp"
#include "server/commands/partial_change.hpp"
#include "storage/types/json/float_arrays.hpp"
#include "storage/types/json/json_parser.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrNotAtRoot = "ERR new objects must be created at the root";

enum class SetCondition : std::uint8_t { always, if_missing, if_present };
enum class SetMode : bool { replace, merge };

// A value to put at a path.
struct Assignment {
  JsonPath path;
  Owned<JsonDocument> value;
  SetMode mode = SetMode::replace;
  SetCondition condition = SetCondition::always;
};

// Finds where an assignment goes in a document: to the path's matches, or if it has none, to a new
// member of an object.
class Placement {
 public:
  Placement(const Call& call, JsonDocument& document, const Assignment& assignment)
      : assignment_(assignment), limits_(json_limits(call, document)) {
    const std::span<const PathSegment> path = assignment.path.segments;
    edit_.emplace(document, path, limits_);
    is_new_ = edit_->size() == 0;
    if (assignment.condition == (is_new_ ? SetCondition::if_present : SetCondition::if_missing)) {
      edit_.reset();
    } else if (is_new_) {
      find_parent(document, path);
    }
  }

  explicit operator bool() const { return edit_ && edit_->size() > 0; }
  // The error for an assignment that has no place, if it gets one.
  std::string_view refusal() const { return refusal_; }
  void check_room() const { edit_->check_room(assignment_.value->root(), is_new_ ? 1 : 0); }

  void apply() {
    const JsonValue& value = assignment_.value->root();
    if (is_new_) return edit_->add_member(name_, value);
    assignment_.mode == SetMode::merge ? edit_->merge(value) : edit_->set(value);
  }

 private:
  void find_parent(JsonDocument& document, std::span<const PathSegment> path) {
    const PathSelector& last = path.back().selectors.front();
    const std::span<const PathSegment> to_parent = path.first(path.size() - 1);
    if (!std::ranges::all_of(path, &PathSegment::is_static)) {
      refusal_ = "ERR wrong static path";
    } else if (last.kind == PathSelector::Kind::index) {
      if (JsonEdit(document, to_parent, limits_, is_json<JsonValue::Kind::array>).size() > 0) {
        refusal_ = kErrIndexRange;
      }
    } else {
      name_ = last.name;
      edit_.emplace(document, to_parent, limits_, is_json<JsonValue::Kind::object>);
      // A path can spell bytes that no document may hold.
      JsonWriter quoted;
      quoted.name(name_);
      check_json(std::string_view(quoted.text).substr(0, quoted.text.size() - 1));
    }
  }

  const Assignment& assignment_;
  JsonLimits limits_;
  std::optional<JsonEdit> edit_;
  bool is_new_ = false;
  std::string_view name_;
  std::string_view refusal_;
};

enum class Refusals : bool { fail, pass_over };

// False if nothing was set.
bool assign(const Call& call, std::string_view name, Assignment& assignment,
            Refusals refusals = Refusals::fail) {
  JsonWrite key(call, name);
  if (!key) {
    if (assignment.condition == SetCondition::if_present) return false;
    if (!assignment.path.is_root()) fail(kErrNotAtRoot);
    key.set(std::move(assignment.value));
  } else if (assignment.path.is_root() && assignment.mode == SetMode::replace) {
    if (assignment.condition == SetCondition::if_missing) return false;
    key.document().swap(*assignment.value);
    call.engine().keyspace().discard(std::move(assignment.value));
  } else {
    Placement place(call, key.document(), assignment);
    if (!place.refusal().empty() && refusals == Refusals::fail) fail(place.refusal());
    if (!place) return false;
    place.apply();
  }
  key.changed();
  return true;
}

const FloatType& to_float_type(std::string_view arg) {
  for (const FloatType& type : kFloatTypes) {
    if (is_keyword(arg, type.name)) return type;
  }
  fail("ERR invalid FPHA type");
}

void set(Call& call) {
  SetCondition condition = SetCondition::always;
  const FloatType* floats = nullptr;
  for (ArgReader options(call.args_from(4)); options;) {
    if (condition == SetCondition::always && options.accept("NX")) {
      condition = SetCondition::if_missing;
    } else if (condition == SetCondition::always && options.accept("XX")) {
      condition = SetCondition::if_present;
    } else if (options.accept("FPHA", 1)) {
      floats = &to_float_type(options.next());
    } else {
      return call.reply_error(kErrSyntax);
    }
  }
  Assignment assignment{
      .path = path_at(call, 2), .value = to_json(call, call.arg(3)), .condition = condition};
  if (floats != nullptr) round_float_arrays(assignment.value->root(), *floats);
  assign(call, call.key(), assignment) ? call.reply().ok() : call.reply().null();
}

void merge(Call& call) {
  if (call.arg_count() > 4) return call.reply_error(kErrSyntax);
  Assignment assignment{
      .path = path_at(call, 2), .value = to_json(call, call.arg(3)), .mode = SetMode::merge};
  assign(call, call.key(), assignment) ? call.reply().ok() : call.reply().null();
}

// Every assignment is checked against the keys as they are, before any is made. One whose place an
// earlier one then takes away is passed over.
void mset(Call& call) {
  constexpr std::size_t kWidth = 3;
  if (call.arg_count() % kWidth != 1) return call.reply_error(call.arity_error());
  std::vector<Assignment> assignments;
  for (std::size_t i = 1; i < call.arg_count(); i += kWidth) {
    assignments.push_back({.path = path_at(call, i + 1), .value = to_json(call, call.arg(i + 2))});
    JsonWrite key(call, call.arg(i));
    if (assignments.back().path.is_root()) continue;
    if (!key) return call.reply_error(kErrNotAtRoot);
    const Placement place(call, key.document(), assignments.back());
    if (!place) return call.reply_error(place.refusal().empty() ? kErrNoPath : place.refusal());
    place.check_room();
  }

  std::size_t done = 0;
  change_then_declare(
      [&] {
        for (; done < assignments.size(); ++done) {
          assign(call, call.arg(1 + done * kWidth), assignments[done], Refusals::pass_over);
        }
      },
      [&] {
        if (done == 0 || done == assignments.size()) return;
        call.log_as(call.args().first(1 + done * kWidth));
      });
  call.reply().ok();
}

void del(Call& call) {
  if (call.arg_count() > 3) return call.reply_error(call.arity_error());
  const JsonPath path = path_at(call, 2);
  JsonWrite key(call, call.key());
  if (!key) return call.reply().integer(0);

  std::size_t deleted = 1;
  if (!path.is_root()) {
    JsonLimits limits = json_limits(call, key.document());
    JsonEdit edit(key.document(), path.segments, limits);
    deleted = edit.count_outermost();
    edit.erase();
  }
  if (deleted > 0) {
    if (path.is_root() || key.document().root().size() == 0) key.erase();
    key.changed(EventClass::module, "json.del");
  }
  call.reply().count(deleted);
}

bool can_be_cleared(const JsonValue& value) {
  return value.is_number() ? value.real() != 0 : value.size() > 0;
}

void clear(Call& call) {
  if (call.arg_count() > 3) return call.reply_error(call.arity_error());
  const JsonPath path = path_at(call, 2);
  JsonWrite key(call, call.key());
  JsonLimits limits = json_limits(call, key.document());
  JsonEdit edit(key.document(), path.segments, limits, can_be_cleared);
  const std::size_t cleared = edit.count_outermost();
  edit.replace([](const JsonValue& old, JsonHeap& /*heap*/) {
    return JsonValue(old.is_number() ? JsonValue::Kind::integer : old.kind());
  });
  if (cleared > 0) key.changed();
  call.reply().count(cleared);
}

// clang-format off
constexpr Command kDocumentCommands[] = {
    {.name = "json.set", .run = json_handler<set>, .arity = -4, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kUpdate)},
     .since = "8.0.0", .syntax = "key path value [NX | XX] [FPHA <FP16 | BF16 | FP32 | FP64>]", .summary = "Sets the values at a path, or adds a member to an object.",
     .differs = "A document is limited by `proto-max-bulk-len`. FPHA rounds the numbers, but saves no memory."},
    {.name = "json.mset", .run = json_handler<mset>, .arity = -4, .flags = kWrite | kDenyOom, .keys = {key_range(1, -1, kRW | kUpdate, 3)},
     .since = "8.0.0", .syntax = "key path value [key path value ...]", .summary = "Sets values in several documents at once."},
    {.name = "json.merge", .run = json_handler<merge>, .arity = -4, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kUpdate)},
     .since = "8.0.0", .syntax = "key path value", .summary = "Applies a merge patch to the values at a path."},
    {.name = "json.del", .run = json_handler<del>, .arity = -2, .flags = kWrite, .keys = {key_at(1, kRW | kDelete)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "Deletes the values at a path, and the key if nothing is left."},
    {.name = "json.forget", .run = json_handler<del>, .arity = -2, .flags = kWrite, .keys = {key_at(1, kRW | kDelete)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "The same as JSON.DEL."},
    {.name = "json.clear", .run = json_handler<clear>, .arity = -2, .flags = kWrite, .keys = {key_at(1, kRW | kDelete)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "Empties the arrays and objects at a path, and sets its numbers to zero."},
};
// clang-format on

}  // namespace

void add_json_commands(CommandTable& table) {
  table.add(Group::json, kDocumentCommands);
  add_json_read_commands(table);
  add_json_scalar_commands(table);
  add_json_array_commands(table);
}

}  // namespace inlay::detail
