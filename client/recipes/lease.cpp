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
                   std::string_view token, const std::string* receipt) {
  static const RecipeScript kRelease(RecipeScript::Effect::drains, {R"(
local function release()
  if redis.call('GET', KEYS[1]) ~= args[1] then return false end
  redis.call('DEL', KEYS[1])
  signal(KEYS[2])
  return 'released'
end
if KEYS[3] then return once(KEYS[3], release) end
return release()
)"});
  const Reply reply = receipt == nullptr
                          ? link.run(kRelease, std::array{key, wake}, {token})
                          : link.run(kRelease, std::array{key, wake, *receipt}, {token});
  return !reply.is_nil();
}

}  // namespace inlay::detail
