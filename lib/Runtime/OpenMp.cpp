#include "OpenMp.h"

#include "jagged/Runtime/Package.h"

#include <atomic>
#include <dlfcn.h>
#include <pthread.h>

namespace jagged::runtime {
namespace {

/// GNU's entry point, which LLVM's and Intel's libraries have too.
struct OpenMp {
  void (*parallel)(void (*work)(void *), void *data, unsigned threads, unsigned flags);
  int (*getMaxThreads)();
  int (*pauseAll)(int kind);
};

std::atomic<const OpenMp *> sharedOpenMp = nullptr;
std::atomic<bool> isForkedChild = false;
thread_local bool hasOpenMpTeam = false;

/// In a child, GNU's library would wait for the threads of its parent, in anyone's loop.
void endTeam() {
  constexpr int kSoftPause = 1;
  if (hasOpenMpTeam)
    hasOpenMpTeam = sharedOpenMp.load()->pauseAll(kSoftPause) != 0;
}

template <typename Function>
bool findSymbol(void *library, const char *name, Function &function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

} // namespace

void shareOpenMp(const char *path, const char *countSymbol, bool mayBeForked) {
  static OpenMp found;
  isForkedChild = isForkedChild || mayBeForked;
  void *library = sharedOpenMp == nullptr ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library != nullptr && findSymbol(library, "GOMP_parallel", found.parallel) &&
      findSymbol(library, countSymbol, found.getMaxThreads) &&
      findSymbol(library, "omp_pause_resource_all", found.pauseAll) &&
      pthread_atfork(endTeam, nullptr, [] { isForkedChild = true; }) == 0)
    sharedOpenMp = &found;
}

int countOpenMpThreads() {
  const OpenMp *shared = sharedOpenMp;
  return shared != nullptr ? shared->getMaxThreads() : 0;
}

bool runOnOpenMp(void (*work)(void *), void *data) {
  // The other library may have left it a team whose threads are gone.
  if (isForkedChild)
    return false;
  hasOpenMpTeam = true;
  // With fewer than all, GNU's library would end the others, and start them again for its next.
  sharedOpenMp.load()->parallel(work, data, /*threads=*/0, /*flags=*/0);
  return true;
}

} // namespace jagged::runtime
