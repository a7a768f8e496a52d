#pragma once

// Each family adds its rows to the table. They are listed by hand, since a static archive drops
// objects that only register themselves.

#include "server/core/command_table.hpp"

namespace inlay::detail {

void add_string_commands(CommandTable& table);
void add_key_commands(CommandTable& table);
void add_object_commands(CommandTable& table);
void add_expiry_commands(CommandTable& table);
void add_sort_commands(CommandTable& table);
void add_dump_commands(CommandTable& table);
void add_list_commands(CommandTable& table);
void add_set_commands(CommandTable& table);
void add_hash_commands(CommandTable& table);
void add_sorted_set_commands(CommandTable& table);
void add_geo_commands(CommandTable& table);
void add_bitmap_commands(CommandTable& table);
void add_hyperloglog_commands(CommandTable& table);
void add_stream_commands(CommandTable& table);
void add_pubsub_commands(CommandTable& table);
void add_transaction_commands(CommandTable& table);
void add_scripting_commands(CommandTable& table);
void add_function_commands(CommandTable& table);
void add_connection_commands(CommandTable& table);
void add_client_commands(CommandTable& table);
void add_info_commands(CommandTable& table);
void add_introspection_commands(CommandTable& table);
void add_acl_commands(CommandTable& table);
void add_admin_commands(CommandTable& table);
void add_config_commands(CommandTable& table);
void add_persistence_commands(CommandTable& table);
void add_test_commands(CommandTable& table);

void add_all_commands(CommandTable& table);

}  // namespace inlay::detail
