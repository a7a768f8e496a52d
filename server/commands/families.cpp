#include "server/commands/families.hpp"

namespace inlay::detail {

__attribute__((weak)) void add_string_commands(CommandTable& table);
__attribute__((weak)) void add_key_commands(CommandTable& table);
__attribute__((weak)) void add_expiry_commands(CommandTable& table);
__attribute__((weak)) void add_sort_commands(CommandTable& table);
__attribute__((weak)) void add_dump_commands(CommandTable& table);
__attribute__((weak)) void add_list_commands(CommandTable& table);
__attribute__((weak)) void add_set_commands(CommandTable& table);
__attribute__((weak)) void add_hash_commands(CommandTable& table);
__attribute__((weak)) void add_sorted_set_commands(CommandTable& table);
__attribute__((weak)) void add_geo_commands(CommandTable& table);
__attribute__((weak)) void add_bitmap_commands(CommandTable& table);
__attribute__((weak)) void add_hyperloglog_commands(CommandTable& table);
__attribute__((weak)) void add_stream_commands(CommandTable& table);
__attribute__((weak)) void add_pubsub_commands(CommandTable& table);
__attribute__((weak)) void add_transaction_commands(CommandTable& table);
__attribute__((weak)) void add_scripting_commands(CommandTable& table);
__attribute__((weak)) void add_function_commands(CommandTable& table);
__attribute__((weak)) void add_connection_commands(CommandTable& table);
__attribute__((weak)) void add_client_commands(CommandTable& table);
__attribute__((weak)) void add_info_commands(CommandTable& table);
__attribute__((weak)) void add_introspection_commands(CommandTable& table);
__attribute__((weak)) void add_acl_commands(CommandTable& table);
__attribute__((weak)) void add_admin_commands(CommandTable& table);
__attribute__((weak)) void add_config_commands(CommandTable& table);
__attribute__((weak)) void add_persistence_commands(CommandTable& table);
__attribute__((weak)) void add_test_commands(CommandTable& table);

__attribute__((weak)) void add_object_commands(CommandTable& table);
void add_all_commands(CommandTable& table) {
  if (add_object_commands) add_object_commands(table);
  if (add_string_commands) add_string_commands(table);
  if (add_key_commands) add_key_commands(table);
  if (add_expiry_commands) add_expiry_commands(table);
  if (add_sort_commands) add_sort_commands(table);
  if (add_dump_commands) add_dump_commands(table);
  if (add_list_commands) add_list_commands(table);
  if (add_set_commands) add_set_commands(table);
  if (add_hash_commands) add_hash_commands(table);
  if (add_sorted_set_commands) add_sorted_set_commands(table);
  if (add_geo_commands) add_geo_commands(table);
  if (add_bitmap_commands) add_bitmap_commands(table);
  if (add_hyperloglog_commands) add_hyperloglog_commands(table);
  if (add_stream_commands) add_stream_commands(table);
  if (add_pubsub_commands) add_pubsub_commands(table);
  if (add_transaction_commands) add_transaction_commands(table);
  if (add_scripting_commands) add_scripting_commands(table);
  if (add_function_commands) add_function_commands(table);
  if (add_connection_commands) add_connection_commands(table);
  if (add_client_commands) add_client_commands(table);
  if (add_info_commands) add_info_commands(table);
  if (add_introspection_commands) add_introspection_commands(table);
  if (add_acl_commands) add_acl_commands(table);
  if (add_admin_commands) add_admin_commands(table);
  if (add_config_commands) add_config_commands(table);
  if (add_persistence_commands) add_persistence_commands(table);
  if (add_test_commands) add_test_commands(table);
}

}  // namespace inlay::detail
