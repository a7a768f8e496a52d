#include "server/core/registry.hpp"

#include <algorithm>
#include <stdexcept>

#include "storage/rdb/format.hpp"

namespace inlay::detail {

std::unique_ptr<CommandTable> Registry::own_commands(const Config& config) const {
  if (config.release == Release::newest && config.renamed_commands.empty()) return nullptr;
  return std::make_unique<CommandTable>(commands, config, backdate);
}

void Registry::add_type(const ValueType& type, void (*add_commands)(CommandTable&)) {
  const auto clashes = [&](const ValueType* other) {
    return other->name == type.name || (other->code == type.code && type.code != TypeCode::other);
  };
  const bool is_module = std::ranges::count(type.rdb_tags, RdbTag::module) > 0;
  const bool has_module_name =
      type.name.size() == kModuleNameSize &&
      type.name.find_first_not_of(kModuleLetters) == std::string_view::npos;
  if (std::ranges::any_of(types, clashes) || (is_module && !has_module_name)) {
    throw std::logic_error("the type " + std::string(type.name) + " needs another name or code");
  }
  types.push_back(&type);
  add_commands(commands);
}

}  // namespace inlay::detail
