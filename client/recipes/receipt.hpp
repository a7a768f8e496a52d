#pragma once

#include <string>

#include "client/recipes/link.hpp"
#include "platform/home_process.hpp"

namespace inlay::detail {

// The key in which a script's `once` keeps the result of a link's latest step. It is deleted with
// this object, unless a request may still be on its way; then it expires. `link` must outlive it.
class Receipt {
 public:
  Receipt(Link& link, const std::string& prefix)
      : link_(link), key_(prefix + ":receipt:" + link.id()) {}
  Receipt(const Receipt&) = delete;
  Receipt& operator=(const Receipt&) = delete;
  ~Receipt();

  const std::string& key() const { return key_; }

 private:
  Link& link_;
  std::string key_;
  HomeProcess home_;
};

}  // namespace inlay::detail
