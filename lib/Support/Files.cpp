// Unfinished work has a name of one pattern, and its writer holds a lock on it. The lock ends with
// the process, so what can be locked is litter. `whole_files.py` keeps the same rules.

#include "jagged/Support/Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/RandomNumberGenerator.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace mlir::jagged {

static constexpr StringLiteral kPartialPrefix = ".jagged-", kPartialSuffix = ".partial";

OpenFile::OpenFile(int folder, const Twine &name, int flags, mode_t mode)
    : descriptor(openat(folder, name.str().c_str(), flags | O_CLOEXEC, mode)) {}

OpenFile::~OpenFile() {
  if (descriptor >= 0)
    close(descriptor);
}

struct stat OpenFile::getStatus() const {
  struct stat status = {};
  fstat(descriptor, &status);
  return status;
}

void forEachName(int folder, function_ref<void(const char *)> visit) {
  dirent **entries = nullptr;
  int count = scandirat(folder, ".", &entries, nullptr, nullptr);
  for (dirent *entry : ArrayRef(entries, std::max(count, 0))) {
    visit(entry->d_name);
    free(entry);
  }
  free(static_cast<void *>(entries));
}

/// Removes `name`, which is open as `partial`: a file, or a folder of files.
static void removePartial(int folder, const char *name, int partial) {
  forEachName(partial, [&](const char *inner) { unlinkat(partial, inner, 0); });
  if (unlinkat(folder, name, 0) != 0)
    unlinkat(folder, name, AT_REMOVEDIR);
}

static void removeLitter(int folder) {
  forEachName(folder, [&](const char *name) {
    if (!StringRef(name).starts_with(kPartialPrefix) || !StringRef(name).ends_with(kPartialSuffix))
      return;
    OpenFile partial(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (partial.getStatus().st_uid == geteuid() && flock(partial, LOCK_SH | LOCK_NB) == 0)
      removePartial(folder, name, partial);
  });
}

static llvm::Error getSystemError() { return llvm::errorCodeToError(llvm::errnoAsErrorCode()); }

/// Lends `use` a new file or, if `mode` says so, a new folder. Then it is removed.
static llvm::Error withPartial(int folder, mode_t mode,
                               function_ref<llvm::Error(const char *name, int partial)> use) {
  removeLitter(folder);
  while (true) {
    std::array<uint8_t, 8> random = {};
    if (std::error_code code = llvm::getRandomBytes(random.data(), random.size()))
      return llvm::errorCodeToError(code);
    std::string name =
        (kPartialPrefix + llvm::toHex(random, /*LowerCase=*/true) + kPartialSuffix).str();
    if (S_ISDIR(mode) && mkdirat(folder, name.c_str(), mode) != 0)
      return getSystemError();
    OpenFile partial(folder, name, S_ISDIR(mode) ? O_DIRECTORY : O_WRONLY | O_CREAT | O_EXCL, mode);
    if (partial < 0 && (!S_ISDIR(mode) || errno != ENOENT))
      return getSystemError();
    // Until it is locked, another writer may take it for litter.
    if ((flock(partial, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        partial.getStatus().st_nlink == 0)
      continue;
    llvm::scope_exit remove([&] { removePartial(folder, name.c_str(), partial); });
    return use(name.c_str(), partial);
  }
}

llvm::Error replaceFile(int folder, StringRef name, mode_t mode,
                        function_ref<void(raw_ostream &)> print) {
  return withPartial(folder, mode, [&](const char *partialName, int partial) -> llvm::Error {
    llvm::raw_fd_ostream stream(partial, /*shouldClose=*/false);
    print(stream);
    stream.flush();
    // A stream that is destroyed with an error, such as a full disk, would abort.
    std::error_code code = stream.error();
    stream.clear_error();
    if (!code && renameat(folder, partialName, folder, name.str().c_str()) != 0)
      return getSystemError();
    return llvm::errorCodeToError(code);
  });
}

llvm::Error replaceFile(StringRef path, function_ref<void(raw_ostream &)> print) {
  StringRef parent = llvm::sys::path::parent_path(path);
  struct stat old = OpenFile(AT_FDCWD, path, O_PATH).getStatus();
  mode_t mode = S_ISREG(old.st_mode) ? old.st_mode & ACCESSPERMS : 0666;
  OpenFile folder(AT_FDCWD, parent.empty() ? "." : parent, O_PATH | O_DIRECTORY);
  llvm::Error error = folder < 0
                          ? getSystemError()
                          : replaceFile(folder, llvm::sys::path::filename(path), mode, print);
  return error ? llvm::createFileError(path, std::move(error)) : llvm::Error::success();
}

llvm::Error withTemporaryFolder(function_ref<llvm::Error(StringRef path)> use) {
  SmallString<128> parent;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, parent);
  OpenFile folder(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
  if (folder < 0 || faccessat(folder, ".", W_OK, AT_EACCESS) != 0) {
    std::string cause = toString(getSystemError());
    return llvm::createStringError("cannot make a temporary file in '" + parent + "': " + cause);
  }
  return withPartial(folder, S_IFDIR | S_IRWXU,
                     [&](const char *name, int) { return use((parent + "/" + name).str()); });
}

} // namespace mlir::jagged
