// Four worker processes share a queue and a lock through one folder, with no daemon. The first to
// open the folder serves the others. It is killed with a job in its hands, and nothing is lost.
//
//   workers file:/tmp/workers
//   workers redis://localhost:6379

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <inlay/recipes.hpp>
#include <inlay/store.hpp>
#include <iostream>
#include <mutex>
#include <string>

namespace {

using namespace std::chrono_literals;

constexpr int kImages = 20;

void submit(const inlay::Store& store, inlay::WorkQueue& queue) {
  store.call("DEL", "resized");
  for (int image = 1; image <= kImages; ++image) queue.push("image-" + std::to_string(image));
}

void work(const inlay::Store& store, inlay::WorkQueue& queue) {
  inlay::Lock printer(store, "printer");
  while (store.call("SCARD", "resized").integer() < kImages) {
    const auto job = queue.take(100ms);
    if (!job) continue;
    {
      const std::lock_guard one_process_at_a_time(printer);
      std::cout << "process " << getpid() << " resizes " << job->payload << ", attempt "
                << job->attempt << '\n'
                << std::flush;
    }
    try {
      store.call("SADD", "resized", job->payload);
      queue.ack(*job);
    } catch (const inlay::OutcomeUnknown&) {
      // The owner was killed during that very write. The job is delivered again.
    }
  }
}

template <class Work>
void in_new_process(Work run) {
  if (fork() != 0) return;
  try {
    run();
    _exit(EXIT_SUCCESS);
  } catch (const inlay::Error& error) {
    std::cerr << error.what() << '\n';
    _exit(EXIT_FAILURE);
  }
}

}  // namespace

int main(int argc, char** argv) {
  int ready[2];
  if (argc != 2 || pipe(ready) != 0) {
    std::cerr << "usage: workers URL\n";
    return 2;
  }
  const std::string url = argv[1];
  const inlay::WorkQueueOptions options{.visibility_timeout = 1s};

  in_new_process([&] {
    const inlay::Store store = inlay::open(url);
    inlay::WorkQueue queue(store, "images", options);
    submit(store, queue);
    const auto job = queue.take();
    close(ready[1]);
    while (store.call("SCARD", "resized").integer() < kImages / 4) usleep(1000);
    std::cout << "process " << getpid() << " is killed with " << job.value().payload << '\n'
              << std::flush;
    raise(SIGKILL);
  });
  // The pipe ends once the jobs are there.
  close(ready[1]);
  if (char byte = 0; read(ready[0], &byte, 1) != 0) return EXIT_FAILURE;

  for (int worker = 0; worker < 3; ++worker) {
    in_new_process([&] {
      const inlay::Store store = inlay::open(url);
      inlay::WorkQueue queue(store, "images", options);
      work(store, queue);
    });
  }
  while (wait(nullptr) > 0) {
  }
  std::cout << inlay::open(url).call("SCARD", "resized") << " of " << kImages
            << " images were resized\n";
}
