// The threads of the OpenMP that another library in the process uses. They spin for milliseconds
// after each of its loops, and would take the cores from a second pool.

#ifndef JAGGED_RUNTIME_OPENMP_H
#define JAGGED_RUNTIME_OPENMP_H

namespace jagged::runtime {

/// How many threads it gives a loop of the calling thread, or 0 if none is shared.
int countOpenMpThreads();

/// Calls `work` on each of those, and waits. It gives false instead if it cannot.
bool runOnOpenMp(void (*work)(void *), void *data);

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_OPENMP_H
