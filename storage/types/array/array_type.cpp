// The array's row, with its RDB form: the count, the cursor, and each element after its index.

#include <bit>
#include <string>

#include "protocol/number.hpp"
#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "storage/types/array/array.hpp"
#include "storage/types/array/array_doubles.hpp"

namespace inlay::detail {
namespace {

constexpr RdbTag kTags[] = {RdbTag::array};

// How an element is stored. Redis chooses by what fits into a pointer, and reads any of them.
enum class Stored : std::uint8_t { string, integer, real, short_string };
constexpr std::size_t kShortStringSize = 7;

// The result lasts until the next read, and while `number` does.
std::string_view read_element(RdbReader& in, std::string& number) {
  const std::uint64_t form = in.length();
  if (form > static_cast<std::uint64_t>(Stored::short_string)) {
    in.damaged("an unknown kind of array element");
  }
  if (static_cast<Stored>(form) == Stored::integer) {
    return number = NumberText(static_cast<std::int64_t>(in.word())).view();
  }
  if (static_cast<Stored>(form) == Stored::real) {
    return number = array_double_text(std::bit_cast<double>(in.word()));
  }
  return in.string();
}

void load(ValueReader& from) {
  RdbReader& in = from.in();
  std::uint64_t left = in.count();
  const std::uint64_t has_inserted = in.length();
  if (left == 0 || has_inserted > 1) in.damaged("an array with an impossible header");
  const ArrayIndex cursor = has_inserted != 0 ? in.length() + 1 : 0;
  auto* array = from.open<Array>();
  if (array != nullptr) array->cursor = cursor;
  for (std::string number; left > 0; --left) {
    const ArrayIndex index = in.length();
    if (index > kMaxArrayIndex) in.damaged("an array index out of range");
    const std::string_view value = read_element(in, number);
    if (array != nullptr && !array->set(index, value, from.limits())) {
      in.damaged("a duplicate array index");
    }
  }
}

RdbLayout layout(const Collection& /*value*/) {
  return {RdbTag::array, RdbVersion::with_arrays_and_nacks};
}

bool save(const Collection& value, ValueOutput& to) {
  const auto& array = value.as<Array>();
  if (to.is_start) {
    to.out.length(array.size());
    to.out.length(array.cursor != 0 ? 1 : 0);
    if (array.cursor != 0) to.out.length(array.cursor - 1);
    to.state = array.read();
  }
  auto& item = std::any_cast<Array::Reader&>(to.state);
  item.next();
  const std::string_view text = item.value();
  to.out.length(item.index());
  to.out.length(static_cast<std::uint64_t>(text.size() <= kShortStringSize ? Stored::short_string
                                                                           : Stored::string));
  to.out.string(text);
  return ++to.position < array.size();
}

std::uint64_t digest(const Collection& value, UnixTime /*now*/) {
  Digest result;
  result << value.as<Array>().cursor;
  for (auto item = value.as<Array>().read(); item.next();) result << item.index() << item.value();
  return result.value();
}

std::vector<std::string> describe(const Collection& value, UnixTime /*now*/) {
  const auto& array = value.as<Array>();
  std::vector<std::string> parts;
  for (auto item = array.read(); item.next();) {
    parts.push_back(std::to_string(item.index()) + ": " + quote_arg(item.value()));
  }
  if (array.cursor != 0) parts.push_back("cursor at " + std::to_string(array.cursor));
  return parts;
}

}  // namespace

constinit const ValueType kArrayType = {
    .name = "array",
    .event_class = EventClass::array,
    .rdb_tags = kTags,
    .load = load,
    .layout = layout,
    .save = save,
    .digest = digest,
    .describe = describe,
};

}  // namespace inlay::detail
