// Keeps calls from reading an array while another thread writes it in place. Arrays are known by
// their address, so it does not matter through which library's tensor a call reaches one.

#ifndef JAGGED_PYTHON_TURNS_H
#define JAGGED_PYTHON_TURNS_H

#include "Native.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/ilist_node.h"

#include <semaphore.h>

namespace jagged::python {

/// A place in one queue, which the GIL guards. A turn begins once no earlier one conflicts with it,
/// so neither readers nor writers starve.
class Turn : public llvm::ilist_node<Turn> {
public:
  /// A fork reads all memory.
  enum class Kind : uint8_t { Read, Write, Fork };

  /// Waits, without the GIL. `tensors` must outlive the turn.
  Turn(Kind kind, llvm::ArrayRef<DLTensor> tensors);
  Turn(const Turn &) = delete;
  Turn &operator=(const Turn &) = delete;
  ~Turn();

  /// For a forked child, which has none of the other threads.
  static void forgetOthers();

private:
  bool conflictsWith(const Turn &other) const;
  bool mustWait() const;

  Kind kind;
  bool isForgotten = false;
  llvm::ArrayRef<DLTensor> tensors;
  pthread_t thread = pthread_self();
  /// Set while it waits.
  sem_t *wakeUp = nullptr;
};

} // namespace jagged::python

#endif // JAGGED_PYTHON_TURNS_H
