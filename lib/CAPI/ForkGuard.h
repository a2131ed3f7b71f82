// A child has only the thread that forked, so a lock that another held in LLVM would stay locked.

#ifndef JAGGED_CAPI_FORKGUARD_H
#define JAGGED_CAPI_FORKGUARD_H

#include <pthread.h>

namespace mlir::jagged {

/// A fork waits until none of these is alive. A thread may have one at a time.
class ForkGuard {
public:
  ForkGuard() { pthread_rwlock_rdlock(&lock); }
  ~ForkGuard() { pthread_rwlock_unlock(&lock); }
  ForkGuard(const ForkGuard &) = delete;
  ForkGuard &operator=(const ForkGuard &) = delete;

private:
  /// Otherwise threads whose compilations overlap could hold a fork off for ever.
  static constexpr pthread_rwlock_t kForkFirst = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  static inline pthread_rwlock_t lock = kForkFirst;
  [[gnu::used]] static inline const int registration =
      pthread_atfork([] { pthread_rwlock_wrlock(&lock); }, [] { pthread_rwlock_unlock(&lock); },
                     [] { lock = kForkFirst; });
};

} // namespace mlir::jagged

#endif // JAGGED_CAPI_FORKGUARD_H
