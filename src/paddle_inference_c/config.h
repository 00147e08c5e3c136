#pragma once

#include <string>

#include "pd_inference_api.h"
#include "sampan/api/config.h"

struct PD_Config : sampan::Config {
  // Why no predictor may be made from it, if so. The setters return nothing, so their failures surface there.
  std::string fault;

  // What only the C API reads back.
  int32_t device_id = 0;
  std::string device_type;
  std::string shape_range_file;
  bool collects_shape_ranges = false;
  bool tensorrt_tuned = false;
  bool tensorrt_builds_at_runtime = false;
  bool tensorrt_dla = false;
  bool tensorrt_varying_lengths = false;
};
