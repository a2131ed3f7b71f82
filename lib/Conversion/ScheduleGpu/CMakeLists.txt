add_jagged_library(JaggedScheduleGpu DeviceMemory.cpp Divisions.cpp Kernel.cpp Placement.cpp Reductions.cpp
  Runs.cpp ScheduleGpu.cpp LINK JaggedSchedule)
