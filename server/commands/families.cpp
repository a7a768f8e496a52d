#include "server/commands/families.hpp"

namespace inlay::detail {

void add_all_commands(CommandTable& table) {
  add_object_commands(table);
  add_string_commands(table);
  add_key_commands(table);
  add_expiry_commands(table);
  add_sort_commands(table);
  add_dump_commands(table);
  add_list_commands(table);
  add_set_commands(table);
  add_hash_commands(table);
  add_sorted_set_commands(table);
  add_geo_commands(table);
  add_bitmap_commands(table);
  add_hyperloglog_commands(table);
  add_stream_commands(table);
  add_pubsub_commands(table);
  add_transaction_commands(table);
  add_scripting_commands(table);
  add_function_commands(table);
  add_connection_commands(table);
  add_client_commands(table);
  add_info_commands(table);
  add_introspection_commands(table);
  add_acl_commands(table);
  add_admin_commands(table);
  add_config_commands(table);
  add_persistence_commands(table);
  add_test_commands(table);
}

}  // namespace inlay::detail
