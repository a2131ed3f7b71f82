// Threads that synchronize are coroutines. Each warp runs as far as it can before the next one
// starts, which is the order that shows a missing barrier.

#include "SimulatedBlock.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

namespace jagged::simulator {
namespace {

constexpr int32_t kWarpThreads = 32;
constexpr size_t kStackBytes = size_t{32} << 10;

/// Leaves this stack, to be resumed at `*left`, for the one that was left at `resumed`. The C
/// library's switch makes a system call, which took most of the simulator's time.
[[gnu::naked, gnu::noinline]] void switchStacks(void ** /*left*/, void * /*resumed*/) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi); mov %rsi, %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}
constexpr size_t kSavedRegisters = 6;

struct Meeting {
  int32_t arrived = 0;
  uint64_t round = 0;
};

/// What `cp.async` has read, and where that goes once its thread waits.
struct Copy {
  void *target;
  std::array<char, 16> bytes;
};

struct Thread {
  void *context = nullptr;
  std::vector<void *> stack = std::vector<void *>(kStackBytes / sizeof(void *));
  bool isDone = false;
  /// What it waits for to pass `round`, if anything.
  const Meeting *meeting = nullptr;
  uint64_t round = 0;
  /// Shuffles take turns between two slots, so that a fast lane cannot overwrite an unread one.
  std::array<int32_t, 2> offered = {};
  const void *operands = nullptr;
  std::vector<Copy> copies;
};

struct {
  Launch launch;
  int32_t block, thread;
  void *scheduler;
  std::vector<Thread> threads;
  Meeting all;
  std::vector<Meeting> warps;
} state;

void meet(Meeting &meeting, int32_t size) {
  Thread &self = state.threads[state.thread];
  if (++meeting.arrived == size) {
    meeting = {0, meeting.round + 1};
    return;
  }
  self.meeting = &meeting;
  self.round = meeting.round;
  switchStacks(&self.context, state.scheduler);
}

int32_t shuffle(int32_t value, int32_t lane) {
  int32_t first = state.thread / kWarpThreads * kWarpThreads;
  Meeting &warp = state.warps[first / kWarpThreads];
  size_t slot = warp.round % 2;
  state.threads[state.thread].offered[slot] = value;
  meet(warp, kWarpThreads);
  return lane >= 0 && lane < kWarpThreads ? state.threads[first + lane].offered[slot] : value;
}

void runThread() {
  state.launch.kernel->run(state.launch.parameters);
  Thread &self = state.threads[state.thread];
  self.isDone = true;
  switchStacks(&self.context, state.scheduler);
}

/// Whether any thread of the warp could run.
bool resumeWarp(int32_t first) {
  bool hasRun = false;
  for (state.thread = first; state.thread < std::min(first + kWarpThreads, state.launch.threads);
       ++state.thread) {
    Thread &thread = state.threads[state.thread];
    if (thread.isDone || (thread.meeting != nullptr && thread.meeting->round == thread.round))
      continue;
    switchStacks(&state.scheduler, thread.context);
    hasRun = true;
  }
  return hasRun;
}

} // namespace

bool runBlock(const Launch &launch, int32_t block) {
  state.launch = launch;
  state.block = block;
  if (launch.kernel->synchronizes == 0) {
    for (state.thread = 0; state.thread < launch.threads; ++state.thread)
      launch.kernel->run(launch.parameters);
    return true;
  }

  state.threads.resize(launch.threads);
  state.all = {};
  state.warps.assign((launch.threads + kWarpThreads - 1) / kWarpThreads, {});
  for (Thread &thread : state.threads) {
    thread.isDone = false;
    thread.meeting = nullptr;
    thread.copies.clear();
    // The first switch returns into `runThread`, with the stack aligned as after a call.
    void **entry = &thread.stack[thread.stack.size() - 2];
    *entry = reinterpret_cast<void *>(runThread);
    thread.context = static_cast<void *>(entry - kSavedRegisters);
  }
  for (bool hasRun = true; hasRun;) {
    hasRun = false;
    for (int32_t first = 0; first < launch.threads; first += kWarpThreads)
      while (resumeWarp(first))
        hasRun = true;
  }
  return std::all_of(state.threads.begin(), state.threads.end(),
                     [](const Thread &thread) { return thread.isDone; });
}

void withWarp(const void *operands, const std::function<void(int32_t, const WarpOperands &)> &run) {
  int32_t lane = state.thread % kWarpThreads, first = state.thread - lane;
  Meeting &warp = state.warps[first / kWarpThreads];
  state.threads[state.thread].operands = operands;
  meet(warp, kWarpThreads);
  WarpOperands all;
  for (int32_t other = 0; other < kWarpThreads; ++other)
    all[other] = state.threads[first + other].operands;
  run(lane, all);
  meet(warp, kWarpThreads);
}

int32_t getThreadId() { return state.thread; }
int32_t getBlockId() { return state.block; }
int32_t getGridSize() { return state.launch.blocks; }
void barrier(int32_t) { meet(state.all, state.launch.threads); }

void warpBarrier(int32_t) { meet(state.warps[state.thread / kWarpThreads], kWarpThreads); }

/// The target is spoiled at once and written late, which shows a missing wait on either side.
void copyLater(void *target, uint64_t source, int32_t bytes) {
  Copy &copy = state.threads[state.thread].copies.emplace_back(Copy{target, {}});
  if (bytes > 0)
    std::memcpy(copy.bytes.data(), access(source, bytes, copy.bytes.size()), bytes);
  std::memset(target, 0xFF, copy.bytes.size());
}

void awaitCopies() {
  for (const Copy &copy : std::exchange(state.threads[state.thread].copies, {}))
    std::memcpy(copy.target, copy.bytes.data(), copy.bytes.size());
}

int32_t shuffleUp(int32_t, int32_t value, int32_t distance, int32_t) {
  return shuffle(value, state.thread % kWarpThreads - distance);
}

int32_t shuffleXor(int32_t, int32_t value, int32_t bits, int32_t) {
  return shuffle(value, (state.thread % kWarpThreads) ^ bits);
}

int32_t shuffleFrom(int32_t, int32_t value, int32_t lane, int32_t) { return shuffle(value, lane); }

} // namespace jagged::simulator
