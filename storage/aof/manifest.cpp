#include "storage/aof/manifest.hpp"

#include <algorithm>
#include <utility>

#include "protocol/args.hpp"
#include "protocol/number.hpp"
#include "protocol/split_args.hpp"
#include "storage/aof/damage.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// Leaves room to count on.
constexpr std::int64_t kMaxSequence = std::int64_t{1} << 62;

void add_line(Manifest& manifest, std::string_view line, std::uint64_t offset) {
  const auto args = split_args(line);
  if (!args || args->size() % 2 != 0) throw AofDamage(offset, "a line is not names and values");
  if (args->empty()) return;

  Manifest::Part part;
  std::string_view type;
  for (std::size_t i = 0; i < args->size(); i += 2) {
    const std::string& value = (*args)[i + 1];
    if (is_keyword((*args)[i], "file")) part.name = value;
    if (is_keyword((*args)[i], "seq")) part.sequence = parse_integer(value).value_or(0);
    if (is_keyword((*args)[i], "type")) type = value;
  }
  if (part.name.empty() || part.name.find_first_of(std::string_view("/\0", 2)) != part.name.npos) {
    throw AofDamage(offset, "a line does not name a file of this folder");
  }
  if (part.sequence <= 0 || part.sequence > kMaxSequence) {
    throw AofDamage(offset, "a line has no valid sequence number");
  }

  if (type == "b") {
    if (manifest.base) throw AofDamage(offset, "a second base is listed");
    manifest.base = std::move(part);
  } else if (type == "i") {
    if (!manifest.increments.empty() && part.sequence <= manifest.increments.back().sequence) {
      throw AofDamage(offset, "the increments are out of order");
    }
    manifest.increments.push_back(std::move(part));
  } else if (type != "h") {
    throw AofDamage(offset, "a line has no known file type");
  }
}

std::string line_for(const Manifest::Part& part, char type) {
  const std::string quoted = quote_arg(part.name);
  const bool plain =
      quoted.size() == part.name.size() + 2 && part.name.find_first_of(" '") == part.name.npos;
  return "file " + (plain ? part.name : quoted) + " seq " + std::to_string(part.sequence) +
         " type " + type + '\n';
}

}  // namespace

Manifest Manifest::parse(std::string_view text) {
  Manifest manifest;
  std::size_t offset = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  while (offset < text.size()) {
    const std::size_t end = std::min(text.find('\n', offset), text.size());
    if (text[offset] != '#') add_line(manifest, text.substr(offset, end - offset), offset);
    offset = end + 1;
  }
  if (!manifest.base && manifest.increments.empty()) throw AofDamage(0, "no file is listed");
  return manifest;
}

std::string Manifest::text() const {
  std::string result = base ? line_for(*base, 'b') : "";
  for (const Part& increment : increments) result += line_for(increment, 'i');
  return result;
}

std::vector<Manifest::Part> Manifest::parts() const {
  std::vector<Part> result = increments;
  if (base) result.insert(result.begin(), *base);
  return result;
}

}  // namespace inlay::detail
