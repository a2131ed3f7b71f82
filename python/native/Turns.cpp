#include "Turns.h"

#include "Devices.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/simple_ilist.h"

#include <optional>

namespace jagged::python {

static llvm::simple_ilist<Turn> queue; // NOLINT(bugprone-throwing-static-initialization)

Turn::Turn(Kind kind, llvm::ArrayRef<DLTensor> tensors) : kind(kind), tensors(tensors) {
  queue.push_back(*this);
  if (&queue.front() == this || !mustWait())
    return;
  sem_t semaphore;
  sem_init(wakeUp = &semaphore, 0, 0);
  while (mustWait()) {
    nb::gil_scoped_release release;
    sem_wait(&semaphore);
  }
  wakeUp = nullptr;
  sem_destroy(&semaphore);
}

Turn::~Turn() {
  if (!isForgotten)
    queue.remove(*this);
  for (Turn &other : queue)
    if (other.wakeUp != nullptr)
      sem_post(other.wakeUp);
}

void Turn::forgetOthers() {
  for (Turn &turn : llvm::make_early_inc_range(queue))
    if (turn.thread != pthread_self()) {
      queue.remove(turn);
      turn.isForgotten = true;
    }
}

bool Turn::conflictsWith(const Turn &other) const {
  if (kind != Kind::Write && other.kind != Kind::Write)
    return false;
  return kind == Kind::Fork || other.kind == Kind::Fork ||
         llvm::any_of(tensors, [&](const DLTensor &own) {
           return llvm::is_contained(llvm::map_range(other.tensors, std::mem_fn(&DLTensor::data)),
                                     own.data);
         });
}

bool Turn::mustWait() const {
  bool isEarlier = true, isNested = false, isBehindAWaiter = false;
  for (const Turn &other : queue) {
    isEarlier &= &other != this;
    if (other.thread == thread)
      isNested |= isEarlier;
    else if (other.wakeUp != nullptr)
      isBehindAWaiter |= isEarlier && conflictsWith(other);
    else if (conflictsWith(other))
      return true;
  }
  // Within a turn of its own, a thread must not wait for those that wait for it.
  return isBehindAWaiter && !isNested;
}

void bindTurns(nb::module_ &module) {
  struct Writing {
    DLTensor tensor = {nullptr, {kDLCPU, 0}, 0, {}, nullptr, nullptr, 0};
    std::optional<Turn> turn;
  };
  nb::class_<Writing>(module, "Writing")
      .def(
          "__init__",
          [](Writing *self, nb::handle array) {
            // With no array, it keeps out only forks.
            void *data = array.is_none() ? self : getData(array);
            (new (self) Writing)->tensor.data = data;
          },
          nb::arg().none())
      .def("__enter__", [](Writing &self) { self.turn.emplace(Turn::Kind::Write, self.tensor); })
      .def("__exit__", [](Writing &self, const nb::args &) { self.turn.reset(); });

  static thread_local std::optional<Turn> forking;
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") =
          nb::cpp_function([] { forking.emplace(Turn::Kind::Fork, llvm::ArrayRef<DLTensor>()); }),
      nb::arg("after_in_parent") = nb::cpp_function([] { forking.reset(); }),
      nb::arg("after_in_child") = nb::cpp_function([] { forking.reset(); }));
  // Before Python frees the other threads' objects, and any new thread takes over their stacks.
  pthread_atfork(nullptr, nullptr, Turn::forgetOthers);
}

} // namespace jagged::python
