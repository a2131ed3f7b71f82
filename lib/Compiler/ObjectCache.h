// Object files on disk. Any number of processes may share a directory. An entry that is damaged,
// or cannot be written, or that another user could have written, only costs a compilation.

#ifndef JAGGED_COMPILER_OBJECTCACHE_H
#define JAGGED_COMPILER_OBJECTCACHE_H

#include "MachineCode.h"

namespace mlir::jagged {

class CacheEntry {
public:
  /// The key is `description`, which must say all that decides the code, and the compiler's build.
  CacheEntry(StringRef directory, StringRef description);

  /// Null if there is no whole entry.
  Object read() const;
  void write(const llvm::MemoryBuffer &object) const;

private:
  std::string checksum(StringRef object) const;

  std::string key, directory;
};

} // namespace mlir::jagged

#endif // JAGGED_COMPILER_OBJECTCACHE_H
