// The default allocator. Writing to fresh pages costs several times as much as the copies that fill
// them, so large blocks are kept for the next result.

#include "jagged/Runtime/Package.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <pthread.h>
#include <sys/mman.h>
#include <utility>

namespace jagged::runtime {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kLargeBytes = size_t{128} << 10;
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kMostKeptBytes = size_t{1} << 30;
constexpr size_t kMostKeptBlocks = 64;

size_t roundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

/// There are eight sizes for each power of two, so results of similar sizes share blocks.
size_t getBlockSize(size_t bytes) {
  return roundUp(bytes, size_t{1} << (60 - __builtin_clzl(bytes)));
}

void *mapBlock(size_t size) {
  size_t slack = size >= kHugePageBytes ? kHugePageBytes : 0;
  void *mapped =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    return nullptr;
  if (slack == 0)
    return mapped;
  // Only aligned ranges get huge pages.
  size_t head = -reinterpret_cast<uintptr_t>(mapped) % kHugePageBytes;
  char *block = static_cast<char *>(mapped) + head;
  if (head != 0)
    munmap(mapped, head);
  munmap(block + size, slack - head);
  madvise(block, size, MADV_HUGEPAGE);
  return block;
}

class KeptBlocks {
public:
  static KeptBlocks &get() {
    static KeptBlocks blocks;
    return blocks;
  }

  /// The most recently freed block that is at most half as large again, which is the likeliest to
  /// be in a cache. So batches of varying size take turns in one block.
  void *take(size_t size) {
    std::scoped_lock lock(mutex);
    Block *note = findOversized(nullptr);
    size_t most = note != nullptr ? size + size / 2 : size;
    for (size_t position = count; position-- > 0;) {
      if (blocks[position].second < size || blocks[position].second > most)
        continue;
      Block block = remove(position);
      if (block.second != size)
        *note = block;
      return block.first;
    }
    return nullptr;
  }

  void keep(void *block, size_t size) {
    if (size > kMostKeptBytes) {
      munmap(block, size);
      return;
    }
    std::scoped_lock lock(mutex);
    if (Block *note = findOversized(block))
      size = std::exchange(*note, {}).second;
    while (count == kMostKeptBlocks || bytes + size > kMostKeptBytes)
      releaseOldest();
    blocks[count++] = {block, size};
    bytes += size;
  }

  void releaseAll() {
    std::scoped_lock lock(mutex);
    while (count > 0)
      releaseOldest();
  }

private:
  using Block = std::pair<void *, size_t>;

  KeptBlocks() {
    auto unlock = [] { get().mutex.unlock(); };
    pthread_atfork([] { get().mutex.lock(); }, unlock, unlock);
  }

  Block *findOversized(void *block) {
    auto *found = std::find_if(oversized.begin(), oversized.end(),
                               [&](const Block &own) { return own.first == block; });
    return found == oversized.end() ? nullptr : found;
  }

  Block remove(size_t position) {
    std::rotate(blocks.begin() + position, blocks.begin() + position + 1, blocks.begin() + count);
    bytes -= blocks[--count].second;
    return blocks[count];
  }

  void releaseOldest() {
    auto [block, size] = remove(0);
    munmap(block, size);
  }

  std::mutex mutex;
  std::array<Block, kMostKeptBlocks> blocks;
  /// The blocks in use that are larger than was asked for. They are few, which bounds the waste.
  std::array<Block, 16> oversized = {};
  size_t count = 0, bytes = 0;
};

/// `aligned_alloc` takes as long as a small kernel. The byte before the block says how far it is
/// from what `malloc` gave.
void *allocateSmall(size_t bytes) {
  auto *given = static_cast<unsigned char *>(std::malloc(bytes + kAlignment));
  if (given == nullptr)
    return nullptr;
  size_t distance = kAlignment - reinterpret_cast<uintptr_t>(given) % kAlignment;
  given[distance - 1] = distance;
  return given + distance;
}

void freeSmall(void *block) {
  auto *aligned = static_cast<unsigned char *>(block);
  std::free(aligned - aligned[-1]);
}

void *allocate(void *, size_t bytes) {
  if (bytes < kLargeBytes)
    return allocateSmall(bytes);
  if (bytes > PTRDIFF_MAX)
    return nullptr;
  size_t size = getBlockSize(bytes);
  if (void *block = KeptBlocks::get().take(size))
    return block;
  if (void *block = mapBlock(size))
    return block;
  KeptBlocks::get().releaseAll();
  return mapBlock(size);
}

void deallocate(void *, void *block, size_t bytes) {
  if (bytes < kLargeBytes)
    freeSmall(block);
  else
    KeptBlocks::get().keep(block, getBlockSize(bytes));
}

} // namespace
} // namespace jagged::runtime

JaggedAllocator jaggedDefaultAllocator() {
#ifdef __SANITIZE_ADDRESS__
  // Rounded sizes would hide an overrun from AddressSanitizer, and kept blocks a use after free.
  auto allocateExactly = [](void *, size_t bytes) {
    void *block = nullptr;
    return posix_memalign(&block, jagged::runtime::kAlignment, bytes) == 0 ? block : nullptr;
  };
  return {nullptr, allocateExactly, [](void *, void *block, size_t) { std::free(block); }};
#endif
  return {nullptr, jagged::runtime::allocate, jagged::runtime::deallocate};
}

void jaggedReleaseMemory() {
  jagged::runtime::KeptBlocks::get().releaseAll();
  jagged::runtime::trimDevicePools();
}
