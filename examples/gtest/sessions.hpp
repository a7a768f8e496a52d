#pragma once

#include <hiredis/hiredis.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

// The code under test: a store of login sessions, which knows only hiredis and a port. It tries
// each command twice. Used by one thread at a time.
class Sessions {
 public:
  explicit Sessions(std::uint16_t port) : port_(port) {}

  void log_in(const std::string& user) { run("SET session:%s 1 EX 1800", user); }
  bool is_logged_in(const std::string& user) { return run("EXISTS session:%s", user)->integer > 0; }
  long long count_visit(const std::string& user) { return run("INCR visits:%s", user)->integer; }
  std::string await_notice(const std::string& user) {
    const Answer answer = run("BLPOP notices:%s 30", user);
    return answer->type == REDIS_REPLY_NIL ? "" : answer->element[1]->str;
  }

 private:
  using Answer = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

  Answer run(const char* format, const std::string& user) {
    std::string problem;
    for (int attempt = 0; attempt < 2; ++attempt) {
      if (!redis_ || redis_->err != 0) redis_.reset(redisConnect("127.0.0.1", port_));
      Answer answer(static_cast<redisReply*>(redisCommand(redis_.get(), format, user.c_str())),
                    freeReplyObject);
      if (answer && answer->type != REDIS_REPLY_ERROR) return answer;
      problem = answer ? answer->str : redis_->errstr;
    }
    throw std::runtime_error(problem);
  }

  std::uint16_t port_;
  std::unique_ptr<redisContext, decltype(&redisFree)> redis_{nullptr, redisFree};
};
