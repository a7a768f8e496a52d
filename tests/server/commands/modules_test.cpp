// Where clients look for Redis's modules.

#include <gmock/gmock.h>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using ModulesTest = CommandTest;
using ::testing::HasSubstr;

TEST_F(ModulesTest, AreListed) {
  check("MODULE LIST", R"([["name", "bf", "ver", 80800, "path", "", "args", []], )"
                       R"(["name", "ReJSON", "ver", 80800, "path", "", "args", []]])");
  const std::string info(run("INFO", "modules").string());
  EXPECT_THAT(info, HasSubstr("\r\nmodule:name=bf,ver=80800,"));
  EXPECT_THAT(info, HasSubstr("\r\nmodule:name=ReJSON,ver=80800,"));
  check("COMMAND LIST FILTERBY MODULE bf", R"(["bf.reserve", "bf.add", ...)");
  check("COMMAND LIST FILTERBY MODULE ''", "[]");
}

TEST_F(ModulesTest, EachHasAnAclCategory) {
  given("ACL SETUSER app on nopass ~* +@json +@bloom -@write");
  given("AUTH app x");
  check("JSON.GET k", "nil");
  check("BF.EXISTS k a", "0");
  for (const char* command : {"JSON.SET k $ 1", "BF.ADD k a", "GET k"}) {
    check(command, "-NOPERM...");
  }
}

TEST_F(ModulesTest, ACommandOfAnotherSaysWhatIsMissing) {
  check("FT.SEARCH index *", "-ERR unknown command 'FT.SEARCH': Inlay has no search module");
  check("ts.add k 1 1", "-ERR unknown command 'ts.add': Inlay has no time series");
  check("CF.ADD k a", "-ERR unknown command 'CF.ADD': Inlay has no Cuckoo filters");
  check("VCARD k", "-ERR unknown command 'VCARD': Inlay has no vector sets");
}

}  // namespace
}  // namespace inlay::test
