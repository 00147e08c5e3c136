// What a PD_Predictor and its PD_Tensors share.
//
// It is no sampan::Predictor, which keeps each thread's values apart: a goroutine or a .NET task moves
// between threads from one call to the next. As in Paddle, there is one value for each input and output.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "pd_inference_api.h"
#include "sampan/api/model.h"
#include "sampan/base/memory.h"

namespace sampan::c {

struct Port {
  const TensorSpec& spec;
  bool is_input;
  Ints shape;         // Of an input, also while it has no data.
  LodTensor value;    // Its tensor is undefined while there is no data.
  Recycler recycler;  // So that inputs of changing sizes take no page faults.
};

struct Session {
  explicit Session(Model compiled);

  void run();

  const Model model;
  std::mutex lock;  // Held through each call that touches a port.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

}  // namespace sampan::c

struct PD_Predictor {
  std::shared_ptr<sampan::c::Session> session;
};

struct PD_Tensor {
  std::shared_ptr<sampan::c::Session> session;
  sampan::c::Port& port;
};
