#include "Interrupts.h"

#include "jagged/Compiler/Cancellation.h"
#include "jagged/Runtime/LastError.h"

#include <csignal>
#include <future>
#include <pthread.h>
#include <unistd.h>
#include <utility>

namespace jagged::python {
namespace {

std::atomic<int> runningCompilations = 0;
thread_local bool hasNotedInterrupt = false;

/// Python runs handlers on no other.
bool isMainThread() { return gettid() == getpid(); }

struct Compilation {
  void run() {
    mlir::jagged::cancellation = &isCancelled;
    JaggedStatus status = compile();
    message = jaggedLastError();
    mlir::jagged::cancellation = nullptr;
    compile = nullptr;
    --runningCompilations;
    outcome.set_value(status);
  }

  std::function<JaggedStatus()> compile;
  std::atomic<bool> isCancelled = false;
  std::string message;
  std::promise<JaggedStatus> outcome;
};

/// A single pass of LLVM may take many seconds, so the main thread only waits for another.
void start(const std::shared_ptr<Compilation> &compilation) {
  using Shared = std::shared_ptr<Compilation>;
  auto run = [](void *self) -> void * {
    (*std::unique_ptr<Shared>(static_cast<Shared *>(self)))->run();
    return nullptr;
  };
  // `std::thread` would have a stack of only 2 MiB if the process has no limit on its own.
  constexpr size_t kStackBytes = 16 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  auto *own = new Shared(compilation);
  if (pthread_t thread = {};
      !isMainThread() || pthread_create(&thread, &attributes, run, own) != 0) {
    nb::gil_scoped_release release;
    run(own);
  }
  pthread_attr_destroy(&attributes);
}

} // namespace

void compileInterruptibly(std::function<JaggedStatus()> compile) {
  auto compilation = std::make_shared<Compilation>();
  compilation->compile = std::move(compile);
  std::future<JaggedStatus> outcome = compilation->outcome.get_future();
  ++runningCompilations;
  start(compilation);
  auto wait = [&] {
    nb::gil_scoped_release release;
    return outcome.wait_for(std::chrono::milliseconds(50));
  };
  while (wait() == std::future_status::timeout)
    if (PyErr_CheckSignals() != 0) {
      compilation->isCancelled = true;
      throw nb::python_error();
    }
  if (JaggedStatus status = outcome.get(); status != JAGGED_OK)
    raiseIfFailed(runtime::recordError(status, compilation->message.c_str()));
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

// The linker sends the extension's static destructors through here. They are skipped if the process
// exits during a compilation, which still uses LLVM's static objects.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __real___cxa_atexit(void (*destroy)(void *), void *object, void *library);
extern "C" __attribute__((visibility("hidden"))) int
__wrap___cxa_atexit(void (*destroy)(void *), void *object, void *library) {
  using Destructor = std::pair<void (*)(void *), void *>;
  auto destroyIfIdle = [](void *self) {
    std::unique_ptr<Destructor> destructor(static_cast<Destructor *>(self));
    if (jagged::python::runningCompilations == 0)
      destructor->first(destructor->second);
  };
  return __real___cxa_atexit(destroyIfIdle, new Destructor(destroy, object), library);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
