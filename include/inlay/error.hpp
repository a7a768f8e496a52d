#pragma once

#include <stdexcept>

#include "inlay/export.hpp"

namespace inlay {

// What the library throws. An error that the server answers with is a `Reply`, not one of these.
class INLAY_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A server could not start: a bad setting, a taken port, or files that it cannot load.
class INLAY_API StartError : public Error {
 public:
  using Error::Error;
};

// A server has stopped, but could not save its data as its settings ask.
class INLAY_API SaveError : public Error {
 public:
  using Error::Error;
};

// The connection is gone, or could not be made.
class INLAY_API ConnectionError : public Error {
 public:
  using Error::Error;
};

// The connection broke, or a deadline passed, after a command was sent. It may have run, may never
// run, or may still run.
class INLAY_API OutcomeUnknown : public ConnectionError {
 public:
  using ConnectionError::ConnectionError;
};

// A wait was ended through its stop token. It has taken nothing.
class INLAY_API Cancelled : public Error {
 public:
  Cancelled() : Error("the wait was cancelled") {}
};

// The program asked for something that makes no sense, such as the integer of a string reply.
class INLAY_API UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace inlay
