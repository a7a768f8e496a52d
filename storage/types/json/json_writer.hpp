#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "storage/types/json/json_value.hpp"

namespace inlay::detail {

// The options of JSON.GET.
struct JsonFormat {
  std::string_view indent;
  std::string_view newline;
  std::string_view space;
};

// Writes values as Redis prints them, and can pause anywhere in one. The value must not change
// meanwhile. Used under the command lock.
class JsonWriter {
 public:
  explicit JsonWriter(const JsonFormat& format = {}) : format_(format) {}

  // What has been written. The caller may take it away.
  std::string text;

  void start(const JsonValue& value) { next_ = &value; }
  // Goes on with the value until `text` has at least `size` bytes. True if the value is complete.
  bool resume(std::size_t size);

  // For an array or an object that is no value. `next` comes before each child, and then `name` if
  // it has one.
  void open(char bracket);
  void next();
  void name(std::string_view name);
  void close(char bracket);

 private:
  struct Level {
    const JsonValue* container;
    std::size_t position;
  };

  void write_next();
  void write_text(std::size_t size);
  void begin_line();

  JsonFormat format_;
  std::vector<Level> levels_;
  std::size_t depth_ = 0;
  bool is_first_ = false;            // Nothing follows the last opening bracket yet.
  const JsonValue* next_ = nullptr;  // To be written after `rest_`.
  bool in_string_ = false;
  std::string_view rest_;  // Of the string or the name that is being written.
};

std::string json_text(const JsonValue& value);

}  // namespace inlay::detail
