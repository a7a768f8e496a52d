#pragma once

// The recipes as objects. Each function takes a recipe's name and options.

#include <mutex>
#include <span>

#include "bindings/c/object.hpp"
#include "inlay/store.hpp"

namespace inlay::c {

// None if the request names no recipe.
std::optional<Outcome> make_recipe(const Store& store, const Request& request);

// Those that hold a lease.
Value make_lock(const Store& store, std::string_view name, OptionList given);
Value make_redlock(std::span<const Store> stores, std::string_view name, OptionList given);
Value make_semaphore(const Store& store, std::string_view name, OptionList given);
Value make_run_once(const Store& store, std::string_view name, OptionList given);

// Holds a recipe that threads may share.
template <class Recipe>
class RecipeObject : public Object {
 public:
  template <class Target, class RecipeOptions>
  RecipeObject(const Target& target, std::string_view name, RecipeOptions&& options)
      : recipe(target, name, std::forward<RecipeOptions>(options)) {}

  Recipe recipe;
};

// Holds what one thread at a time may use, such as a permit.
template <class Part>
class PartObject final : public Object {
 public:
  using Methods = std::optional<Outcome> (*)(Part& part, const Request& request);

  PartObject(Part part, Methods methods) : part_(std::move(part)), methods_(methods) {}

  std::optional<Outcome> invoke(const Request& request) override {
    const std::lock_guard lock(mutex_);
    return methods_(part_, request);
  }

 private:
  std::mutex mutex_;
  Part part_;
  Methods methods_;
};

}  // namespace inlay::c
