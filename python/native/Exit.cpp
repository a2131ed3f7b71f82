// Lets the process exit while other threads are in the extension. The linker sends the extension's
// uses of two functions of the C++ runtime through here.

#include "Interrupts.h"

#include <memory>
#include <unistd.h>
#include <unwind.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

// Static destructors are skipped during a compilation, which still uses LLVM's static objects.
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

// At exit, Python may end a daemon thread by `pthread_exit`. Unwinding the extension's frames would
// then free objects without the GIL, and abort at the first `noexcept`. The unwinder asks this
// before each of them, so the thread sleeps here instead, as it does in Python 3.14.
extern "C" std::remove_pointer_t<_Unwind_Personality_Fn> __real___gxx_personality_v0;
extern "C" __attribute__((visibility("hidden"))) _Unwind_Reason_Code
__wrap___gxx_personality_v0(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                            _Unwind_Exception *exception, _Unwind_Context *context) {
  if ((actions & _UA_FORCE_UNWIND) != 0)
    while (true)
      pause();
  return __real___gxx_personality_v0(version, actions, kind, exception, context);
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
