add_jagged_library(JaggedScheduleCpu Lanes.cpp Masks.cpp RowCells.cpp Runs.cpp RunWriter.cpp
                   ScheduleCpu.cpp ShortRows.cpp Sweeps.cpp WideRows.cpp LINK JaggedSchedule)
