#include "Interrupts.h"

#include "jagged/Compiler/Cancellation.h"
#include "jagged/Runtime/LastError.h"

#include "llvm/ADT/ScopeExit.h"

#include <csignal>
#include <cstdlib>
#include <memory>
#include <optional>
#include <pthread.h>
#include <unistd.h>
#include <utility>

namespace jagged::python {

std::atomic<int> runningCompilations = 0;

namespace {

thread_local bool hasNotedInterrupt = false;

/// Python runs handlers on no other.
bool isMainThread() { return gettid() == getpid(); }

struct Compilation {
  void run() {
    mlir::jagged::cancellation = &isCancelled;
    status = compile();
    message = jaggedLastError();
    mlir::jagged::cancellation = nullptr;
    compile = nullptr;
    --runningCompilations;
  }

  std::function<JaggedStatus()> compile;
  std::atomic<bool> isCancelled = false;
  std::string message;
  JaggedStatus status = JAGGED_OK;
};

/// A single pass of LLVM may take many seconds, so the main thread only waits for another.
std::optional<pthread_t> startThread(const std::shared_ptr<Compilation> &compilation) {
  using Shared = std::shared_ptr<Compilation>;
  auto run = [](void *self) -> void * {
    (*std::unique_ptr<Shared>(static_cast<Shared *>(self)))->run();
    return nullptr;
  };
  // `std::thread` would have a stack of only 2 MiB if the process has no limit on its own.
  constexpr size_t kStackBytes = 16 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  llvm::scope_exit destroy([&] { pthread_attr_destroy(&attributes); });
  pthread_attr_setstacksize(&attributes, kStackBytes);
  auto *own = new Shared(compilation);
  if (pthread_t thread = {}; pthread_create(&thread, &attributes, run, own) == 0)
    return thread;
  delete own;
  return std::nullopt;
}

/// Whether `thread` has ended within a twentieth of a second.
bool join(pthread_t thread) {
  nb::gil_scoped_release release;
  timespec deadline = {};
  clock_gettime(CLOCK_REALTIME, &deadline);
  auto [seconds, nanoseconds] = std::ldiv(deadline.tv_nsec + 50'000'000, 1'000'000'000);
  deadline = {deadline.tv_sec + seconds, nanoseconds};
  return pthread_timedjoin_np(thread, nullptr, &deadline) != ETIMEDOUT;
}

} // namespace

void compileInterruptibly(bool isBrief, std::function<JaggedStatus()> compile) {
  auto compilation = std::make_shared<Compilation>();
  compilation->compile = std::move(compile);
  ++runningCompilations;
  if (std::optional<pthread_t> thread =
          !isBrief && isMainThread() ? startThread(compilation) : std::nullopt) {
    while (!join(*thread))
      if (PyErr_CheckSignals() != 0) {
        compilation->isCancelled = true;
        pthread_detach(*thread);
        throw nb::python_error();
      }
  } else {
    nb::gil_scoped_release release;
    compilation->run();
  }
  if (compilation->status != JAGGED_OK)
    raiseIfFailed(runtime::recordError(compilation->status, compilation->message.c_str()));
}

bool noteInterrupt() {
  if (!isMainThread())
    return false;
  nb::gil_scoped_acquire gil;
  hasNotedInterrupt = PyOS_InterruptOccurred() != 0;
  return hasNotedInterrupt;
}

bool handleNotedInterrupt() {
  if (!std::exchange(hasNotedInterrupt, false))
    return false;
  nb::object handler = nb::module_::import_("signal").attr("getsignal")(SIGINT);
  auto *frame = reinterpret_cast<PyObject *>(PyEval_GetFrame());
  if (PyCallable_Check(handler.ptr()) != 0)
    handler(SIGINT, frame != nullptr ? nb::handle(frame) : nb::none());
  return true;
}

void bindInterrupts(nb::module_ &module) {
  // `signal.signal` also replaces what a C library has installed, and the flags.
  nb::object install = nb::module_::import_("_signal").attr("signal");
  module.def("set_interrupt_handler", [install](nb::handle handler) {
    struct sigaction action = {};
    sigaction(SIGINT, nullptr, &action);
    install(SIGINT, handler);
    sigaction(SIGINT, &action, nullptr);
  });
}

} // namespace jagged::python
