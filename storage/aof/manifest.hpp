#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::detail {

// Which files of an AOF folder make up the log: a base, then increments in order. Its text is
// Redis's. A plain value.
struct Manifest {
  struct Part {
    std::string name;
    std::int64_t sequence = 0;

    friend bool operator==(const Part&, const Part&) = default;
  };

  // Skips comments, unknown fields and the files that are only history. Throws AofDamage.
  static Manifest parse(std::string_view text);
  std::string text() const;

  // The base and the increments, in the order in which they are replayed.
  std::vector<Part> parts() const;

  std::optional<Part> base;
  std::vector<Part> increments;
};

}  // namespace inlay::detail
