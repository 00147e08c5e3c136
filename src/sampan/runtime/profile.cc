#include "sampan/runtime/profile.h"

#include <chrono>

namespace sampan {

double Profiler::now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Profiler::add(const void* step, StepProfile row) {
  seconds_ += row.duration;
  const auto [position, is_new] = positions_.try_emplace(step, rows_.size());
  if (is_new) return rows_.push_back(std::move(row));
  StepProfile& sums = rows_[position->second];
  sums.flops += row.flops;
  sums.bytes += row.bytes;
  sums.duration += row.duration;
}

std::vector<StepProfile> Profiler::rows() && {
  double start = 0;
  for (StepProfile& row : rows_) {
    row.start = start;
    start += row.duration;
  }
  return std::move(rows_);
}

}  // namespace sampan
