#include "ObjectCache.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"

#include <dlfcn.h>
#include <sys/stat.h>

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

CacheEntry::CacheEntry(StringRef directory, StringRef description)
    : key(digest({StringRef(reinterpret_cast<const char *>(&kBuild), sizeof kBuild), description})),
      path(directory) {
  llvm::sys::path::append(path, key + ".entry");
}

std::string CacheEntry::checksum(StringRef object) const { return digest({key, object}); }

Object CacheEntry::read() const {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false,
                                          /*IsVolatile=*/true);
  if (!file)
    return nullptr;
  auto [recorded, object] = (*file)->getBuffer().split('\n');
  return recorded == checksum(object) ? llvm::MemoryBuffer::getMemBufferCopy(object) : nullptr;
}

void CacheEntry::write(const llvm::MemoryBuffer &object) const {
  // Entries are run as code, so only their owner may add them.
  if (llvm::sys::fs::create_directories(llvm::sys::path::parent_path(path), /*IgnoreExisting=*/true,
                                        llvm::sys::fs::owner_all))
    return;
  llvm::consumeError(llvm::writeToOutput(path, [&](llvm::raw_ostream &file) {
    file << checksum(object.getBuffer()) << '\n' << object.getBuffer();
    file.flush();
    // A stream that is destroyed with an error, such as a full disk, would abort.
    auto &descriptor = static_cast<llvm::raw_fd_ostream &>(file);
    std::error_code error = descriptor.error();
    descriptor.clear_error();
    return llvm::errorCodeToError(error);
  }));
}

} // namespace mlir::jagged
