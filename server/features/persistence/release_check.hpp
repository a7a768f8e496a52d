#pragma once

namespace inlay::detail {

class Engine;
class Scripting;

// Throws an error that names the first key which the server's `redis-version` could not load. With
// an older release it looks at every key, and otherwise at none.
void check_data_fits_release(Engine& engine, const Scripting& scripting);

}  // namespace inlay::detail
