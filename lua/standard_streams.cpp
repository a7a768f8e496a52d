// Lua's static archive is compiled for executables: it takes `stdout` to lie in the same file as
// its own code, which no shared library can grant. The build points it at these copies instead.

#include <cstdio>

extern "C" std::FILE* const lua_stdin = stdin;
extern "C" std::FILE* const lua_stdout = stdout;
extern "C" std::FILE* const lua_stderr = stderr;
