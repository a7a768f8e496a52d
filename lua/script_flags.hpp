#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace inlay::lua {

enum class ScriptFlag : std::uint8_t {
  no_writes,
  allow_oom,
  allow_stale,
  no_cluster,
  allow_cross_slot_keys
};

// In the order of the enumerators.
inline constexpr std::array<std::string_view, 5> kScriptFlagNames{
    "no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"};

// What a script's shebang or a function's registration declares about it.
class ScriptFlags {
 public:
  bool has(ScriptFlag flag) const { return (bits_ >> static_cast<unsigned>(flag) & 1) != 0; }

  // False if there is no such flag.
  bool add(std::string_view name) {
    for (unsigned i = 0; i < kScriptFlagNames.size(); ++i) {
      if (name != kScriptFlagNames[i]) continue;
      bits_ |= 1U << i;
      return true;
    }
    return false;
  }

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> result;
    for (unsigned i = 0; i < kScriptFlagNames.size(); ++i) {
      if (has(static_cast<ScriptFlag>(i))) result.push_back(kScriptFlagNames[i]);
    }
    return result;
  }

 private:
  unsigned bits_ = 0;
};

}  // namespace inlay::lua
