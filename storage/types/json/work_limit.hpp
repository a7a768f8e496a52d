#pragma once

#include <cstddef>

#include "storage/types/json/json_value.hpp"

namespace inlay::detail {

// A short path can ask for work that grows as a high power of the document's size. This counts the
// steps of a query, and ends it with JsonError when they are too many.
class WorkLimit {
 public:
  explicit WorkLimit(std::size_t steps) : left_(steps) {}

  void spend(std::size_t steps = 1) {
    if (steps > left_) throw JsonError("ERR the path takes too many steps for this document");
    left_ -= steps;
  }

 private:
  std::size_t left_;
};

}  // namespace inlay::detail
