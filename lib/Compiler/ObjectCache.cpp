#include "ObjectCache.h"

#include "jagged/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SHA256.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

namespace mlir::jagged {

static std::string digest(std::initializer_list<StringRef> parts) {
  llvm::SHA256 hash;
  for (StringRef part : parts)
    hash.update(part);
  return llvm::toHex(hash.final(), /*LowerCase=*/true);
}

/// The size and time of the file that this code was loaded from.
static std::array<int64_t, 3> identifyBuild() noexcept {
  Dl_info library = {};
  dladdr(reinterpret_cast<void *>(&identifyBuild), &library);
  struct stat file = {};
  // An executable is known only by the name that it was started under.
  if (stat(library.dli_fname, &file) != 0)
    stat("/proc/self/exe", &file);
  return {file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
}

// Taken at load time, since the file may be replaced while the process runs.
static const std::array<int64_t, 3> kBuild = identifyBuild();

static constexpr StringLiteral kEntrySuffix = ".entry";

/// Whether only this user and root can have written it. An access list shows in the group's bits.
static bool isTrusted(const OpenFile &file, mode_t type) {
  struct stat status = file.getStatus();
  return (status.st_mode & (S_IFMT | S_IWGRP | S_IWOTH)) == type &&
         (status.st_uid == geteuid() || status.st_uid == 0);
}

/// Keeps the most recently used entries. Files that are no entries are left alone.
static void evict(int folder) {
  constexpr size_t kKeyDigits = 64, kMostEntries = 8192;
  constexpr int64_t kMostBytes = 256 << 20;
  std::vector<std::tuple<int64_t, int64_t, int64_t, std::string>> entries;
  forEachName(folder, [&](const char *name) {
    StringRef rest = StringRef(name).drop_while(llvm::isHexDigit);
    struct stat file = {};
    if (rest.data() == name + kKeyDigits && rest.starts_with(kEntrySuffix) &&
        fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) == 0)
      entries.emplace_back(file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_size, name);
  });
  llvm::sort(entries, std::greater<>());
  size_t count = 0;
  int64_t total = 0;
  for (const auto &[seconds, nanoseconds, bytes, name] : entries) {
    total += std::min(bytes, kMostBytes + 1);
    if (++count > kMostEntries || total > kMostBytes)
      unlinkat(folder, name.c_str(), 0);
  }
}

CacheEntry::CacheEntry(StringRef directory, StringRef description)
    : key(digest({StringRef(reinterpret_cast<const char *>(&kBuild), sizeof kBuild), description})),
      directory(directory) {}

std::string CacheEntry::checksum(StringRef object) const { return digest({key, object}); }

Object CacheEntry::read() const {
  // A path may lead elsewhere a moment later, so what is checked is what has been opened.
  OpenFile folder(AT_FDCWD, directory, O_PATH | O_DIRECTORY);
  if (!isTrusted(folder, S_IFDIR))
    return nullptr;
  OpenFile entry(folder, key + kEntrySuffix, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!isTrusted(entry, S_IFREG))
    return nullptr;
  auto file = llvm::MemoryBuffer::getOpenFile(entry, key, /*FileSize=*/-1,
                                              /*RequiresNullTerminator=*/true, /*IsVolatile=*/true);
  if (!file)
    return nullptr;
  // The time of the last change stands for that of the last use.
  futimens(entry, nullptr);
  auto [recorded, object] = (*file)->getBuffer().split('\n');
  return recorded == checksum(object) ? llvm::MemoryBuffer::getMemBufferCopy(object) : nullptr;
}

void CacheEntry::write(const llvm::MemoryBuffer &object) const {
  if (llvm::sys::fs::create_directories(directory, /*IgnoreExisting=*/true,
                                        llvm::sys::fs::owner_all))
    return;
  OpenFile folder(AT_FDCWD, directory, O_PATH | O_DIRECTORY);
  if (!isTrusted(folder, S_IFDIR))
    return;
  llvm::consumeError(replaceFile(folder, (key + kEntrySuffix).str(), 0644, [&](raw_ostream &file) {
    file << checksum(object.getBuffer()) << '\n' << object.getBuffer();
  }));
  evict(folder);
}

} // namespace mlir::jagged
