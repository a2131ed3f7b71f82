// Zeroes the part of a result that lies outside its window, which may be nearly all of it.

#include "jagged/Runtime/Abi.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <sys/mman.h>

namespace {

constexpr size_t kPageBytes = 4096, kChunkBytes = size_t{16} << 20;

/// Pages that are not in memory need not be brought in: once dropped, they read as zeros. That
/// holds of private anonymous memory, the only kind that MADV_FREE accepts.
bool dropIfAbsent(char *chunk) {
  std::array<unsigned char, kChunkBytes / kPageBytes> pages;
  return mincore(chunk, kChunkBytes, pages.data()) == 0 &&
         std::none_of(pages.begin(), pages.end(), [](unsigned char page) { return page & 1; }) &&
         madvise(chunk, kChunkBytes, MADV_FREE) == 0 &&
         madvise(chunk, kChunkBytes, MADV_DONTNEED) == 0;
}

} // namespace

void jaggedRuntimeClear(void *data, size_t bytes) {
  for (auto *chunk = static_cast<char *>(data); bytes > 0;) {
    size_t size = std::min(bytes, kChunkBytes - reinterpret_cast<uintptr_t>(chunk) % kChunkBytes);
    if (size < kChunkBytes || !dropIfAbsent(chunk))
      std::memset(chunk, 0, size);
    chunk += size;
    bytes -= size;
  }
}
