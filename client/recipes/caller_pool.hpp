#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/recipes/link.hpp"
#include "client/recipes/receipt.hpp"

namespace inlay::detail {

// What one call of a recipe needs to itself: a receipt holds only the latest step of its link.
struct Caller {
  explicit Caller(const StoreOrClient& target) : link(target) {}

  // Runs a script on `keys`.
  Reply run(const RecipeScript& script, Link::ArgList args) { return link.run(script, keys, args); }

  Link link;
  std::optional<Receipt> receipt;
  // With a receipt: the recipe's wake stream, the receipt, and then its other keys.
  std::vector<std::string> keys;
};

// The suffix of a key that never exists. A cluster runs no script that names it while their slot is
// moving. Otherwise a script that empties a key, and then uses it again, would fail halfway.
inline constexpr const char* kAbsentKey = ":absent";

// A recipe's Callers, one for each call that is under way. A forked child makes its own. Copies
// share them, and any thread may use it.
class CallerPool {
  struct Shared;
  struct Idle;

 public:
  struct GiveBack {
    void operator()(Caller* caller) const noexcept;

    std::shared_ptr<Shared> shared;
    Idle* idle = nullptr;
  };
  using Borrowed = std::unique_ptr<Caller, GiveBack>;

  // For scripts that need no receipt.
  explicit CallerPool(const StoreOrClient& target);
  // `suffixes` name the keys after the receipt.
  CallerPool(const StoreOrClient& target, std::string prefix, std::vector<std::string> suffixes);

  Borrowed borrow() const;

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace inlay::detail
