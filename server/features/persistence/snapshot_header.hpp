#pragma once

// The auxiliary fields at the start of an RDB file. Any thread may use these.

#include <functional>
#include <map>
#include <string>

#include "storage/files/staged_file.hpp"

namespace inlay::detail {

using AuxFields = std::map<std::string, std::string, std::less<>>;

// Reads no further than they go. A file that is damaged, or no snapshot, gives fewer or none.
AuxFields read_aux_fields(File& file);

// Copies a snapshot with one more field, so that the copy is never taken for the file that it was
// made from. If the snapshot's checksum is wrong, so is the copy's.
void copy_as_backup(File& snapshot, StagedFile& copy);

}  // namespace inlay::detail
