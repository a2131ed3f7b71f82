add_jagged_library(JaggedScheduleCpu Masks.cpp Runs.cpp RunWriter.cpp ScheduleCpu.cpp ShortRows.cpp
                   Sweeps.cpp LINK JaggedSchedule)
