#pragma once

// Backing up and restoring on request. Failures throw inlay::Error, and leave the data as it was.

#include <string>
#include <vector>

#include "inlay/client.hpp"

namespace inlay::detail {

// Has the server of `folder`, which `client` reaches, save a snapshot while its commands go on.
// Returns the path of a verified, durable copy. That is in `backup-dir`, or else in "backups"
// within the folder.
std::string back_up(Client& client, const std::string& folder);

// Replaces all keys and functions with those of a snapshot, in one transaction.
void restore_live(Client& client, const std::string& backup);

// Puts a snapshot in place of the files of a folder that nobody has open, and keeps those under
// other names. It needs nothing of them, so they may be damaged. False if the folder is in use.
bool restore_closed(const std::string& folder, const std::string& backup,
                    const std::vector<std::string>& directives);

}  // namespace inlay::detail
