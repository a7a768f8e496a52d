#include "lua/vm.hpp"

#include <algorithm>
#include <array>
#include <new>

#include "lua/long_brackets.hpp"
#include "platform/stack.hpp"

namespace inlay::lua {
namespace {

constexpr int kInstructionsPerHook = 1000;
constexpr std::size_t kLargeBlock = 1 << 20;
// Enough stack for the 200 nested C calls that Lua allows, with the largest frames.
constexpr std::size_t kLargeStack = detail::kFrameScale * 768 * 1024;
// Stack kept free for the innermost call: a command, a library function or a backend callback.
constexpr std::size_t kStackReserve = detail::kFrameScale * 64 * 1024;
// An in-process caller copies, prints and destroys a `Reply` by recursion.
constexpr std::size_t kStackPerReplyLevel = detail::kFrameScale * 1024;
constexpr std::size_t kSourcePiece = 1024;
// Each byte may take the parser a level deeper.
constexpr std::size_t kSourcePieceOnSmallStack = 32;
constexpr std::size_t kScratchKept = 16 * 1024;

constexpr std::array kSlotStrings{"err",
                                  "ok",
                                  "double",
                                  "big_number",
                                  "verbatim_string",
                                  "format",
                                  "string",
                                  "map",
                                  "set",
                                  "ignore_error_stats_update",
                                  "KEYS",
                                  "ARGV",
                                  "__is_cjson_array",
                                  "error in error handling",
                                  "C stack overflow"};
static_assert(kSlotStrings.size() + 1 == static_cast<std::size_t>(Slot::globals));

int fill_registry(lua_State* state) {
  int index = 1;
  for (const char* text : kSlotStrings) {
    lua_pushstring(state, text);
    lua_rawseti(state, LUA_REGISTRYINDEX, index++);
  }
  for (; index < static_cast<int>(Slot::end); ++index) {
    lua_pushboolean(state, 0);
    lua_rawseti(state, LUA_REGISTRYINDEX, index);
  }
  // The head of luaL_ref's free list. While it exists, luaL_unref allocates nothing.
  lua_pushinteger(state, 0);
  lua_rawseti(state, LUA_REGISTRYINDEX, 0);
  return 0;
}

// Lua 5.1 does not collect when an allocation fails, so a collection must run before the cap is
// reached. It runs halfway between the live size and the cap, but after at least 1/32 of the cap,
// so that a nearly full state does not collect constantly.
std::size_t soft_limit(std::size_t live, std::size_t cap) {
  return std::min(cap, live + std::max((cap - std::min(live, cap)) / 2, cap / 32));
}

template <class Container>
void release_if_large(Container& container) {
  if (container.capacity() * sizeof(typename Container::value_type) > kScratchKept) {
    Container().swap(container);
  }
}

struct Source {
  std::string_view rest;
  bool needs_leading_space;
  bool too_deep = false;
};

// The compiler is recursive, and quadratic on some sources, so it gets them in pieces and can be
// stopped.
const char* read_source(lua_State* state, void* data, std::size_t* size) {
  Source& source = *static_cast<Source*>(data);
  if (std::exchange(source.needs_leading_space, false)) {
    *size = 1;
    return " ";
  }
  Vm& vm = Vm::of(state);
  if (vm.c_stack_is_full()) source = {.too_deep = true};
  const std::size_t most = vm.c_stack_is_small() ? kSourcePieceOnSmallStack : kSourcePiece;
  vm.charge(state, most);
  const std::string_view piece = source.rest.substr(0, most);
  source.rest.remove_prefix(piece.size());
  *size = piece.size();
  return piece.data();
}

bool compile_source(lua_State* state, std::string_view source, const char* chunk_name) {
  // The parser does not protect the chunk's name from the collector, so the stack holds it.
  lua_pushstring(state, chunk_name);
  // A leading space turns the signature of bytecode into a syntax error.
  Source reader{source, source.starts_with(LUA_SIGNATURE[0])};
  const int status = lua_load(state, read_source, &reader, chunk_name);
  lua_remove(state, -2);
  Vm::of(state).raise_if_stopped(state);
  if (!reader.too_deep) return status == 0;
  lua_pop(state, 1);
  push(state, Slot::stack_overflow);
  return false;
}

}  // namespace

Vm::Vm(ScriptBackend& backend, Dialect dialect)
    : backend_(backend), dialect_(dialect), c_locale_(newlocale(LC_ALL_MASK, "C", nullptr)) {
  if (c_locale_ == nullptr) throw std::bad_alloc();
  main_ = running_ = lua_newstate(allocate, this);
  if (main_ == nullptr || lua_cpcall(main_, fill_registry, nullptr) != 0) {
    if (main_ != nullptr) lua_close(main_);
    freelocale(c_locale_);
    throw std::bad_alloc();
  }
  lua_atpanic(main_, on_panic);
  set_hook(main_, kInstructionsPerHook);
}

Vm::~Vm() {
  lua_close(main_);
  freelocale(c_locale_);
}

Vm::Entry::Entry(Vm& vm, Deadline deadline) : vm_(vm), previous_locale_(uselocale(vm.c_locale_)) {
  vm.limits_ = vm.backend_.limits();
  vm.soft_limit_ = soft_limit(vm.live_bytes_, vm.limits_.memory);
  vm.uncapped_ = false;
  vm.stopped_ = false;
  vm.deadline_ = deadline;
  vm.measure_c_stack();
  vm.run_ = {};
}

Vm::Entry::~Entry() {
  vm_.uncapped_ = true;
  if (vm_.needs_cleanup_) vm_.clean_up();
  if (vm_.exception_) vm_.exception_ = nullptr;
  Scratch& scratch = vm_.scratch_;
  release_if_large(scratch.args);
  release_if_large(scratch.numbers);
  release_if_large(scratch.open_tables);
  release_if_large(scratch.choices);
  release_if_large(scratch.text);
  scratch.reply.release_if_over(kScratchKept);
  uselocale(previous_locale_);
}

void Vm::measure_c_stack() {
  const bool was_small = c_stack_is_small();
  stack_floor_ = 0;
  reply_nesting_ = limits_.nesting;
  if (const std::size_t room = detail::free_stack(); room < kLargeStack) {
    stack_floor_ = detail::stack_position() - room + std::min(kStackReserve, room / 2);
    reply_nesting_ = std::min(reply_nesting_, room / kStackPerReplyLevel);
  }
  if (c_stack_is_small() != was_small) set_hook(main_, kInstructionsPerHook);
}

bool Vm::c_stack_is_full() const { return detail::stack_position() < stack_floor_; }

// Metamethods nest with no C function of ours between them, so on a small stack the hook sees every
// call.
void Vm::set_hook(lua_State* state, int instructions) const {
  lua_sethook(state, on_hook, LUA_MASKCOUNT | (c_stack_is_small() ? LUA_MASKCALL : 0),
              instructions);
}

void* Vm::allocate(void* self, void* block, std::size_t old_size, std::size_t new_size) {
  Vm& vm = *static_cast<Vm*>(self);
  if (new_size > old_size) {
    const std::size_t growth = new_size - old_size;
    const bool notable = growth >= kLargeBlock || vm.memory_used() + growth > vm.soft_limit_;
    if (notable && !vm.allow_growth(growth)) return nullptr;
  }
  void* result = vm.allocator_.resize(block, old_size, new_size);
  if (result == nullptr && new_size != 0) vm.collection_due_ = vm.needs_cleanup_ = true;
  return result;
}

// Called for a large allocation, or one past the soft limit. Both make the hook fire at the next
// instruction, since a few instructions on huge strings take as long as many ordinary ones.
bool Vm::allow_growth(std::size_t growth) {
  if (uncapped_) return true;
  const bool fits = growth <= limits_.memory - std::min(memory_used(), limits_.memory);
  if (!fits || memory_used() + growth > soft_limit_) collection_due_ = needs_cleanup_ = true;
  // Only the collector frees a large block, and it does not run between scripts.
  if (growth >= kLargeBlock && growth >= live_bytes_) needs_cleanup_ = true;
  set_hook(running_, 1);
  return fits;
}

void Vm::on_hook(lua_State* state, lua_Debug* event) {
  Vm& vm = of(state);
  if (event->event == LUA_HOOKCALL) {
    if (!vm.c_stack_is_full()) return;
    push(state, Slot::stack_overflow);
    raise(state);
  }
  vm.set_hook(state, kInstructionsPerHook);
  if (vm.collection_due_) vm.collect(state);
  vm.poll(state);
}

// The collector allocates when it shrinks the string table, so it is exempt from the cap.
void Vm::collect(lua_State* state) {
  const bool was_uncapped = std::exchange(uncapped_, true);
  const auto collect_all = [](lua_State* thread) { return lua_gc(thread, LUA_GCCOLLECT, 0); };
  if (lua_cpcall(state, collect_all, nullptr) != 0) lua_pop(state, 1);
  uncapped_ = was_uncapped;
  collection_due_ = false;
  live_bytes_ = memory_used();
  soft_limit_ = soft_limit(live_bytes_, limits_.memory);
}

void Vm::clean_up() noexcept {
  lua_gc(main_, LUA_GCSETPAUSE, LUAI_GCPAUSE);
  lua_gc(main_, LUA_GCSETSTEPMUL, LUAI_GCMUL);
  // Each cycle only halves the buffer that Lua joins strings in.
  std::size_t before = 0;
  do {
    before = memory_used();
    collect(main_);
  } while (memory_used() + kScratchKept < before);
  needs_cleanup_ = false;
}

void Vm::poll(lua_State* state) {
  steps_ = 0;
  if (!stopped_) {
    try {
      stopped_ =
          deadline_ ? std::chrono::steady_clock::now() > *deadline_ : !backend_.keep_running();
    } catch (...) {
      // The backend failed to answer, and is asked again at the next poll.
    }
  }
  raise_if_stopped(state);
}

void Vm::raise_if_stopped(lua_State* state) const {
  if (!stopped_) return;
  fail_with_reply(state, !deadline_ ? "ERR Script killed by user with SCRIPT KILL..."
                         : dialect_ == Dialect::functions ? "ERR FUNCTION LOAD timeout"
                                                          : "compilation takes too long");
}

int Vm::resume(lua_State* state, lua_State* coroutine, int count) {
  resumer_ = state;
  if (lua_checkstack(coroutine, count) == 0) fail(state, "too many arguments to resume");
  lua_xmove(state, coroutine, count);
  lua_setlevel(state, coroutine);
  // A coroutine has the hook of the run that made it, which may have been on another thread.
  if (lua_gethookmask(coroutine) != lua_gethookmask(state)) {
    set_hook(coroutine, kInstructionsPerHook);
  }
  running_ = coroutine;
  const int status = lua_resume(coroutine, count);
  running_ = state;
  return status;
}

// A suspended coroutine has no handler, so Lua would end the process if its stack could not grow to
// take the arguments of a resume. That is the only unprotected allocation; it fails the resumer.
int Vm::on_panic(lua_State* state) {
  Vm& vm = of(state);
  vm.running_ = vm.resumer_;
  fail_for_memory(vm.resumer_);
}

void wrap_in_table(lua_State* state, Slot name) {
  lua_createtable(state, 0, 1);
  push(state, name);
  lua_pushvalue(state, -3);
  lua_rawset(state, -3);
  lua_replace(state, -2);
}

void raise(lua_State* state) {
  lua_error(state);
  __builtin_unreachable();
}

void fail_with_reply(lua_State* state, std::string_view text) {
  push(state, text);
  wrap_in_table(state, Slot::err);
  raise(state);
}

void fail_for_memory(lua_State* state) {
  push(state, "not enough memory");
  raise(state);
}

bool load_text(lua_State* state, std::string_view source, const char* chunk_name) {
  if (source.size() > kMaxSourceSize) {
    push(state, "source is larger than 64 MB");
    return false;
  }
  if (compile_source(state, source, chunk_name)) return true;
  if (to_view(state, -1).find("nesting of [[...]]") == std::string_view::npos) return false;
  lua_pop(state, 1);
  push_with_wider_brackets(state, source);
  const bool compiled = compile_source(state, to_view(state, -1), chunk_name);
  lua_remove(state, -2);
  return compiled;
}

}  // namespace inlay::lua
