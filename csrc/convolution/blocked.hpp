// Jobs on data whose channels lie in blocks, or in planes of a narrow type. Each stages its own box as
// channels-last, which then stays in cache.
#pragma once

#include <functional>

#include "convolution/job.hpp"

namespace stridewise::impl::convolution {

/// Whether the operation takes that tensor with its channel blocks. Plans are for channels-last data.
bool takes_blocks(const Problem& problem, const Plan& plan, void* Arguments::* tensor);

/// Whether each block of channels is a layer of its own, which the kernels read and write in place.
bool works_block_by_block(const Problem& problem, const Plan& plan);

/// Whether the plan's kernels can read pixels of 8 or 16 bits as they are.
bool reads_narrow_types(const Correlation& c, const Plan& plan);

/// Whether planes of a narrow type are staged like blocks. They are then transposed as words, and the kernels
/// see channels-last.
bool stages_planes(const Problem& problem, const Correlation& c, const Plan& plan);

using BoxJob = std::function<void(const Task& task, const Box& box, Epilogue epilogue)>;

/// Runs `job` on unblocked views of the box. The views in `task` and `epilogue` are still blocked: their
/// channel stride leads from one block to the next. If neither is, both are planes.
void run_on_blocks(const Problem& problem, Task task, const Box& box, Epilogue epilogue, const BoxJob& job);

}  // namespace stridewise::impl::convolution
