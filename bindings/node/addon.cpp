// The C API's queue, as a JavaScript class. src/native.ts states its interface.

// A worker that is being terminated cannot take an exception, which must not end the process.
#define NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS
#define NODE_ADDON_API_CPP_EXCEPTIONS_ALL
#define NAPI_CPP_EXCEPTIONS

#include <inlay/inlay.h>
#include <napi.h>

#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

std::uint64_t number(const Napi::Value& value) {
  return static_cast<std::uint64_t>(value.As<Napi::Number>().Int64Value());
}

struct Result {
  explicit Result(const inlay_result& result)
      : code(result.code), level(result.level), tag(result.tag), data(result.data, result.size) {}

  Napi::Object to_object(Napi::Env env) const {
    auto object = Napi::Object::New(env);
    object.Set("code", code);
    object.Set("level", level);
    object.Set("tag", static_cast<double>(tag));
    object.Set("data", Napi::Buffer<char>::Copy(env, data.data(), data.size()));
    return object;
  }

  std::int32_t code;
  std::int32_t level;
  std::uint64_t tag;
  std::string data;
};

Result run(inlay_handle object, std::string_view request) {
  const std::unique_ptr<inlay_result, decltype(&inlay_result_free)> result(
      inlay_request(object, request.data(), request.size(), 0, -1), inlay_result_free);
  return Result(*result);
}

std::string_view bytes(const Napi::Value& value) {
  const auto buffer = value.As<Napi::Buffer<char>>();
  return {buffer.Data(), buffer.Length()};
}

// Takes over `result`. There is no `env` while a worker shuts down.
void deliver(Napi::Env env, Napi::Function listener, std::nullptr_t* /*context*/, Result* result) {
  const std::unique_ptr<Result> owned(result);
  if (env != nullptr) listener.Call({owned->to_object(env)});
}

using Listener = Napi::TypedThreadSafeFunction<std::nullptr_t, Result, deliver>;

// A queue, and the objects that its requests have made. They are noted here and not in JavaScript,
// since a worker can be terminated before it hears of them. Any thread may use it.
class Objects {
 public:
  // Gives the queue's handle.
  inlay_handle open(Listener listener, inlay_error& error) {
    listener_ = listener;
    return queue_ = inlay_queue(on_result, this, &error);
  }

  inlay_handle queue() const { return queue_; }
  const Listener& listener() const { return listener_; }

  // `data` is the value of a request that makes an object.
  void adopt(const char* data) {
    if (data[0] != ':') return;
    const std::scoped_lock lock(mutex_);
    handles_.insert(std::strtoull(data + 1, nullptr, 10));
  }

  void free(inlay_handle handle) {
    inlay_free(handle);
    const std::scoped_lock lock(mutex_);
    handles_.erase(handle);
  }

  // The listener gets no new result once this has returned.
  void free_all() {
    inlay_free(queue_);
    const std::scoped_lock lock(mutex_);
    for (const inlay_handle handle : std::exchange(handles_, {})) inlay_free(handle);
  }

 private:
  static void on_result(void* context, const inlay_result* result) {
    static_cast<Objects*>(context)->pass_on(*result);
  }

  void pass_on(const inlay_result& result) {
    if (result.code == 0 && result.tag % 2 == 1) adopt(result.data);
    // A listener that has refused a call must not be called again.
    if (refused_) return;
    auto* copy = new Result(result);
    refused_ = listener_.NonBlockingCall(copy) != napi_ok;
    if (refused_) delete copy;
  }

  inlay_handle queue_ = 0;
  Listener listener_;
  bool refused_ = false;
  std::mutex mutex_;
  // Newest first, so that a lock is released before its store is closed.
  std::set<inlay_handle, std::greater<>> handles_;
};

// Freeing may save data or wait for a server, so it runs on Node's thread pool.
class Background : public Napi::AsyncWorker {
 public:
  Background(const Napi::Value& done, std::function<void()> work)
      : AsyncWorker(done.As<Napi::Function>()), work_(std::move(work)) {}

  void Execute() override { work_(); }

 private:
  std::function<void()> work_;
};

void now_or_in_pool(const Napi::Value& done, std::function<void()> work) {
  done.IsUndefined() ? work() : (new Background(done, std::move(work)))->Queue();
}

// One request on that pool.
class PoolRequest : public Napi::AsyncWorker {
 public:
  explicit PoolRequest(const Napi::CallbackInfo& args)
      : AsyncWorker(args[2].As<Napi::Function>()),
        object_(number(args[0])),
        request_(bytes(args[1])) {}

  void Execute() override { result_ = run(object_, request_); }
  std::vector<napi_value> GetResult(Napi::Env env) override { return {result_.to_object(env)}; }

 private:
  inlay_handle object_;
  std::string request_;
  Result result_{{.code = 0, .level = 0, .tag = 0, .size = 0, .data = ""}};
};

class Queue : public Napi::ObjectWrap<Queue> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(
        env, "Queue",
        {InstanceAccessor<&Queue::handle>("handle"), InstanceMethod<&Queue::submit>("submit"),
         InstanceMethod<&Queue::make_now>("makeNow"),
         InstanceMethod<&Queue::keep_alive>("keepAlive"),
         InstanceMethod<&Queue::free_handle>("free"), InstanceMethod<&Queue::free_all>("freeAll"),
         InstanceMethod<&Queue::release>("release")});
  }

  explicit Queue(const Napi::CallbackInfo& args) : ObjectWrap(args) {
    // The finalizer also runs when the program or the worker ends with the queue still open.
    const auto listener = Listener::New(
        args.Env(), args[0].As<Napi::Function>(), "inlay", 0, 1, nullptr,
        [objects = objects_](Napi::Env, void*, std::nullptr_t*) { objects->free_all(); });
    listener.Unref(args.Env());
    inlay_error error{};
    if (objects_->open(listener, error) != 0) return;
    listener.Release();
    throw Napi::Error::New(args.Env(), error.message);
  }

 private:
  Napi::Value handle(const Napi::CallbackInfo& args) {
    return Napi::Number::New(args.Env(), static_cast<double>(objects_->queue()));
  }

  Napi::Value submit(const Napi::CallbackInfo& args) {
    const std::string_view request = bytes(args[1]);
    inlay_error error{};
    if (inlay_submit(objects_->queue(), number(args[0]), request.data(), request.size(),
                     number(args[2]), number(args[3]), &error) != 0) {
      return args.Env().Undefined();
    }
    const std::string message = error.message;
    return Result({.code = error.code,
                   .level = 0,
                   .tag = number(args[3]),
                   .size = message.size(),
                   .data = message.data()})
        .to_object(args.Env());
  }

  Napi::Value make_now(const Napi::CallbackInfo& args) {
    const Result result = run(number(args[0]), bytes(args[1]));
    if (result.code == 0) objects_->adopt(result.data.c_str());
    return result.to_object(args.Env());
  }

  void keep_alive(const Napi::CallbackInfo& args) {
    if (args[0].ToBoolean()) {
      objects_->listener().Ref(args.Env());
    } else {
      objects_->listener().Unref(args.Env());
    }
  }

  void free_handle(const Napi::CallbackInfo& args) {
    now_or_in_pool(args[1],
                   [objects = objects_, freed = number(args[0])] { objects->free(freed); });
  }

  void free_all(const Napi::CallbackInfo& args) {
    now_or_in_pool(args[0], [objects = objects_] { objects->free_all(); });
  }

  void release(const Napi::CallbackInfo& /*args*/) { objects_->listener().Release(); }

  std::shared_ptr<Objects> objects_ = std::make_shared<Objects>();
};

Napi::Value request_now(const Napi::CallbackInfo& args) {
  return run(number(args[0]), bytes(args[1])).to_object(args.Env());
}

void request_in_pool(const Napi::CallbackInfo& args) { (new PoolRequest(args))->Queue(); }

void free_now(const Napi::CallbackInfo& args) { inlay_free(number(args[0])); }

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  exports.Set("Queue", Queue::define(env));
  exports.Set("requestNow", Napi::Function::New<request_now>(env));
  exports.Set("requestInPool", Napi::Function::New<request_in_pool>(env));
  exports.Set("freeNow", Napi::Function::New<free_now>(env));
  return exports;
}

}  // namespace

NODE_API_MODULE(inlay, initialise)
