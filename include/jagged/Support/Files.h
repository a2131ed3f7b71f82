// Writes files whole or not at all. LLVM's own functions for that install signal handlers, and
// replace each `%` of a path by a random digit.

#ifndef JAGGED_SUPPORT_FILES_H
#define JAGGED_SUPPORT_FILES_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

#include <sys/stat.h>

namespace mlir::jagged {

/// Owns a file descriptor, which is negative if the file could not be opened.
class OpenFile {
public:
  /// `name` is relative to the descriptor `folder`, or to `AT_FDCWD`.
  OpenFile(int folder, const Twine &name, int flags, mode_t mode = 0);
  OpenFile(const OpenFile &) = delete;
  OpenFile &operator=(const OpenFile &) = delete;
  ~OpenFile();

  operator int() const { return descriptor; }
  /// All zeros if it is not open.
  struct stat getStatus() const;

private:
  int descriptor;
};

/// Visits the names in the folder with that descriptor.
void forEachName(int folder, function_ref<void(const char *)> visit);

/// Replaces the file in one step. What killed writers have left in its folder is removed first.
llvm::Error replaceFile(int folder, StringRef name, mode_t mode,
                        function_ref<void(raw_ostream &)> print);
llvm::Error replaceFile(StringRef path, function_ref<void(raw_ostream &)> print);

/// Lends `use` a private folder for files. If the process is killed, the next call removes it.
llvm::Error withTemporaryFolder(function_ref<llvm::Error(StringRef path)> use);

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_FILES_H
