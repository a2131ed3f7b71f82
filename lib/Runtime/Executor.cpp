#include "Executor.h"

#include "Errors.h"
#include "OpenMp.h"

#include <unsupported/Eigen/CXX11/ThreadPool>

#include <charconv>
#include <cstring>
#include <pthread.h>
#include <sched.h>
#include <xmmintrin.h>

namespace jagged::runtime {
namespace {

/// That of the environment, or 0.
int readThreadCount() {
  constexpr int kMostThreads = 1024;
  const char *setting = std::getenv("JAGGED_NUM_THREADS");
  if (setting == nullptr || *setting == '\0')
    return 0;
  int count = 0;
  const char *end = setting + std::strlen(setting);
  if (std::from_chars(setting, end, count).ptr != end || count < 1 || count > kMostThreads)
    throw makeError(JAGGED_INVALID_VALUE, "JAGGED_NUM_THREADS must be a number from 1 to ",
                    kMostThreads, ", but it is '", setting, "'");
  return count;
}

int getThreadCount() {
  if (int count = readThreadCount())
    return count;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

struct Helpers {
  int count = getThreadCount() - 1;
  std::unique_ptr<Eigen::ThreadPool> pool = count > 0 ? std::make_unique<Eigen::ThreadPool>(count)
                                                      : nullptr;
};

/// The helpers are never destroyed: a child has none of its parent's threads to join, and at exit
/// another thread may still be in a call.
Helpers &getHelpers() {
  static std::atomic<Helpers *> helpers = nullptr;
  [[maybe_unused]] static int forgetsAtFork =
      pthread_atfork(nullptr, nullptr, [] { helpers = nullptr; });
  Helpers *existing = helpers.load();
  if (existing != nullptr)
    return *existing;
  auto created = std::make_unique<Helpers>();
  return helpers.compare_exchange_strong(existing, created.get()) ? *created.release() : *existing;
}

struct Job {
  Job(int64_t count, void (*task)(void *, int64_t), void *data)
      : count(count), task(task), data(data) {}

  void work() {
    unsigned ownMode = _mm_getcsr();
    _mm_setcsr(floatMode);
    int64_t done = 0;
    for (int64_t number = next++; number < count; number = next++, ++done)
      task(data, number);
    _mm_setcsr(ownMode);
    finished += done;
  }

  const int64_t count;
  void (*const task)(void *, int64_t);
  void *const data;
  /// The caller's. If it flushes subnormal numbers, a result must not depend on who takes a task.
  const unsigned floatMode = _mm_getcsr();
  std::atomic<int64_t> next = 0, finished = 0;
};

/// Those of a shared OpenMP, or 0 if there is none or the environment asks for another number.
int countSharedThreads() {
  int threads = countOpenMpThreads();
  if (threads == 0)
    return 0;
  static const int kWanted = readThreadCount();
  return kWanted == 0 || kWanted == threads ? threads : 0;
}

} // namespace

void runOnPool(int64_t count, void (*task)(void *, int64_t), void *data) {
  int64_t workers = count;
  if (int threads = countSharedThreads()) {
    Job own(count, task, data);
    if (threads == 1)
      return own.work();
    if (runOnOpenMp([](void *job) { static_cast<Job *>(job)->work(); }, &own))
      return;
    workers = std::min<int64_t>(workers, threads);
  }
  Helpers &helpers = getHelpers();
  // The caller waits for tasks, never for a helper to wake, so a late helper must find the job.
  auto job = std::make_shared<Job>(count, task, data);
  std::vector<std::function<void()>> invitations(std::min<int64_t>(helpers.count, workers - 1),
                                                 [job] { job->work(); });
  for (std::function<void()> &invitation : invitations)
    helpers.pool->Schedule(std::move(invitation));
  job->work();
  while (job->finished < count)
    std::this_thread::yield();
}

} // namespace jagged::runtime
