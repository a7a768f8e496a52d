#pragma once

// Ownership of OpenSSL's objects, and its errors as exceptions.

#include <openssl/ssl.h>

#include <memory>
#include <string_view>
#include <system_error>

namespace inlay::detail::openssl {

template <auto Free>
struct Deleter {
  void operator()(auto* object) const { Free(object); }
};

template <class T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

// Before any other call. Also empties this thread's queue of errors.
void initialise();

// Empties this thread's queue of errors, which the host may share, and gives the first.
std::error_code take_error() noexcept;

// Throws TlsError, with `what` and the first error in the queue, unless it `succeeded`.
void require(bool succeeded, std::string_view what);

}  // namespace inlay::detail::openssl
