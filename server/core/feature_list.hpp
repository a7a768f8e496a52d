#pragma once

#include <array>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <utility>

#include "server/core/feature.hpp"

namespace inlay::detail {

// A server's features, in their order, and the hooks that each subscribes to. Used under the
// command lock.
class FeatureList {
 public:
  template <class F>
  void add(std::unique_ptr<F> feature) {
    if (size_ == FeatureSet::kCapacity) throw std::logic_error("too many features");
    types_[size_] = &kTypeTag<F>;
    features_[size_++] = std::move(feature);
  }
  std::size_t size() const { return size_; }

  // For the code that puts a server together, and for a feature's own commands.
  template <class F>
  F& get() const {
    for (std::size_t i = 0; i < size_; ++i) {
      if (types_[i] == &kTypeTag<F>) return static_cast<F&>(*features_[i]);
    }
    throw std::logic_error("a feature is listed before one that it needs");
  }

  FeatureSet subscribers(Hook hook) const { return subscribers_[static_cast<std::size_t>(hook)]; }
  FeatureSet& subscribers(Hook hook) { return subscribers_[static_cast<std::size_t>(hook)]; }

  // Every feature.
  auto begin() const { return features_.begin(); }
  auto end() const { return features_.begin() + static_cast<std::ptrdiff_t>(size_); }
  auto rbegin() const { return std::make_reverse_iterator(end()); }
  auto rend() const { return features_.rend(); }

  // Calls `test(Feature&)` on those in `set`, up to the first for which it gives true.
  template <class Test>
  bool any_of(FeatureSet set, Test test) const {
    while (!set.empty()) {
      if (test(*features_[set.take_first()])) return true;
    }
    return false;
  }
  template <class Visit>
  void notify(Hook hook, Visit visit) const {
    for (FeatureSet set = subscribers(hook); !set.empty();) visit(*features_[set.take_first()]);
  }

 private:
  std::array<FeatureSet, 3> subscribers_{};
  std::size_t size_ = 0;
  std::array<const char*, FeatureSet::kCapacity> types_{};
  // An array is destroyed from its end, so a feature goes before those that it needs.
  std::array<std::unique_ptr<Feature>, FeatureSet::kCapacity> features_;
};

}  // namespace inlay::detail
