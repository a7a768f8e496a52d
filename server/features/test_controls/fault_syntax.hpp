#pragma once

// A fault as the arguments of INLAY FAULT ADD.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/testing.hpp"
#include "server/core/arguments.hpp"

namespace inlay::detail {

// Reads options, and refuses one that comes twice.
class SingleOptions {
 public:
  explicit SingleOptions(ArgReader& args) : args_(args) {}

  bool accept(std::string_view keyword, std::size_t values = 1) {
    if (!args_.accept(keyword, values)) return false;
    if (!seen_.insert(keyword).second) fail("ERR " + std::string(keyword) + " is given twice");
    return true;
  }

 private:
  ArgReader& args_;
  std::set<std::string_view> seen_;
};

struct FaultRequest {
  Fault fault;
  bool with_id = false;
};

Millis to_millis(std::string_view arg);
FaultRequest parse_fault(ArgReader args);
std::vector<std::string> args_of(const Fault& fault);

}  // namespace inlay::detail
