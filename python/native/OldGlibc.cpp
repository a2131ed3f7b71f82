// What lets the package load with an older C library than it was built with.

#include <cerrno>
#include <cstdint>
#include <sys/random.h>

/// All that LLVM would need of glibc 2.36. Without it, the package also loads on Ubuntu 22.04.
extern "C" __attribute__((visibility("hidden"))) uint32_t arc4random() noexcept {
  uint32_t number = 0;
  while (getrandom(&number, sizeof(number), 0) < 0 && errno == EINTR) {
  }
  return number;
}
