#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "protocol/args.hpp"

namespace inlay::detail {

// Commands on their way to the append-only file, already in its format. They come in units (all
// that one command, transaction or script did), and a unit of several is wrapped in MULTI and EXEC
// so that it is replayed whole or not at all. Used under the command lock.
class CommandBuffer {
 public:
  // Adds a command to the open unit, after a SELECT if it needs one.
  void add(std::size_t database, Args command);
  void end_unit() {
    if (unit_commands_ > 1) put_text("*1\r\n$4\r\nEXEC\r\n");
    unit_commands_ = 0;
    whole_ = size_;
  }
  bool unit_is_open() const { return unit_commands_ > 0; }
  // Notes the time ahead of the next unit, at most once for each second.
  void add_timestamp(std::int64_t unix_seconds);

  // The bytes of the units that have ended.
  std::string_view whole_units() const { return {bytes_.data(), whole_}; }
  void drop_whole_units();

 private:
  char* room(std::size_t size);
  void put_text(std::string_view text);
  void put_command(Args command);

  std::vector<char> bytes_;  // All of it is room; `size_` bytes are in use.
  std::size_t size_ = 0;
  std::size_t whole_ = 0;
  std::size_t unit_commands_ = 0;
  std::optional<std::size_t> database_;
  std::optional<std::int64_t> timestamp_;
};

}  // namespace inlay::detail
