#include <vector>

#include "storage/types/hash/hash.hpp"
#include "storage/types/list/list.hpp"
#include "storage/types/set/set.hpp"
#include "tests/storage/types/collection_test.hpp"

namespace inlay::detail {
namespace {

TEST_F(CollectionTest, LargeValuesAreFreedInSlices) {
  List list(heap_);
  Set set(heap_);
  Hash hash(heap_);
  limits_.list_size = 10;
  for (int i = 0; i < 2000; ++i) {
    list.push(ListEnd::back, sixteen_bytes(i), limits_);
    set.insert(sixteen_bytes(i), limits_);
    hash.put({sixteen_bytes(i), "v", from_unix_ms(i)}, limits_);
  }
  for (Collection* value : std::vector<Collection*>{&list, &set, &hash}) {
    int slices = 1;
    while (!value->free_incrementally(100)) ASSERT_LT(++slices, 100);
    EXPECT_GT(slices, 10);
  }
}

}  // namespace
}  // namespace inlay::detail
