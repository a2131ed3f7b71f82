add_jagged_library(JaggedScheduleCpu Runs.cpp ScheduleCpu.cpp Sweeps.cpp LINK JaggedSchedule)
