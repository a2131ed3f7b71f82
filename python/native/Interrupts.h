// Lets Ctrl-C end work that runs without the GIL.

#ifndef JAGGED_PYTHON_INTERRUPTS_H
#define JAGGED_PYTHON_INTERRUPTS_H

#include "Native.h"

#include <atomic>
#include <functional>

namespace jagged::python {

extern std::atomic<int> runningCompilations;

/// Runs `compile` without the GIL, and raises its failure. If a signal's handler raises first,
/// `compile` is left to end on another thread. So it must own all that it uses, and no Python
/// object. One that `isBrief` runs to its end on this thread, as a change of cores would slow it.
void compileInterruptibly(bool isBrief, std::function<JaggedStatus()> compile);

/// For `runtime::setInterruption`: whether Ctrl-C was pressed. It runs no handler.
bool noteInterrupt();

/// If `noteInterrupt` has ended this thread's call, runs the handler of SIGINT. Gives true if that
/// raised nothing, so that the call is to be made again.
bool handleNotedInterrupt();

} // namespace jagged::python

#endif // JAGGED_PYTHON_INTERRUPTS_H
