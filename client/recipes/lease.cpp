#include "client/recipes/lease.hpp"

#include <array>

#include "client/recipes/parameters.hpp"

namespace inlay::detail {

bool extend_lease(Link& link, const std::string& key, std::string_view token,
                  std::chrono::milliseconds span) {
  static const RecipeScript kExtend(RecipeScript::Effect::drains, {R"(
if redis.call('GET', KEYS[1]) ~= args[1] then return 0 end
redis.call('PEXPIRE', KEYS[1], args[2], 'GT')
return 1
)"});
  return link.run(kExtend, {&key, 1}, {token, span_text(span)}).integer() == 1;
}

bool release_lease(Link& link, const std::string& key, const std::string& wake,
                   std::string_view token) {
  static const RecipeScript kRelease(RecipeScript::Effect::drains, {R"(
if redis.call('GET', KEYS[1]) ~= args[1] then return 0 end
redis.call('DEL', KEYS[1])
signal(KEYS[2])
return 1
)"});
  return link.run(kRelease, std::array{key, wake}, {token}).integer() == 1;
}

}  // namespace inlay::detail
