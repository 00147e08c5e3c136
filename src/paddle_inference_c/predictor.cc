#include "sampan/api/predictor.h"

#include <algorithm>

#include "boundary.h"
#include "config.h"
#include "session.h"

namespace sampan::c {
namespace {

PD_Predictor* new_predictor(const Model& model) { return new PD_Predictor{std::make_shared<Session>(model)}; }

Session& session_of(PD_Predictor* predictor) { return *required(predictor, "the predictor")->session; }

PD_OneDimArrayCstr* new_names(const std::vector<TensorSpec>& specs) {
  std::vector<std::string> names(specs.size());
  std::ranges::transform(specs, names.begin(), &TensorSpec::name);
  return new_texts(names);
}

PD_Tensor* new_handle(PD_Predictor* predictor, bool is_input, const char* name) {
  Session& session = session_of(predictor);
  const std::vector<TensorSpec>& specs = is_input ? session.model.inputs() : session.model.outputs();
  const auto found =
      std::ranges::find(specs, std::string_view(required(name, "the name")), &TensorSpec::name);
  if (found == specs.end()) {
    fail(ErrorKind::kNotFound, "the model has no {0} '{1}'; its {0}s are {2}", is_input ? "input" : "output",
         name, quoted_names(specs));
  }
  return new PD_Tensor{predictor->session,
                       (is_input ? session.inputs : session.outputs)[found - specs.begin()]};
}

}  // namespace

Session::Session(Model compiled) : model(std::move(compiled)) {
  for (const TensorSpec& spec : model.inputs()) inputs.push_back({spec, true, spec.shape});
  for (const TensorSpec& spec : model.outputs()) outputs.push_back({spec, false});
}

void Session::run() {
  const std::scoped_lock held(lock);
  for (Port& output : outputs) output.value = {};
  NamedLodTensors feeds;
  for (const Port& input : inputs) {
    if (!input.value.tensor.defined()) {
      fail(ErrorKind::kPreconditionNotMet,
           "the input '{}' has no data: reshape its handle and copy some in first", input.spec.name);
    }
    feeds.emplace_back(input.spec.name, input.value);
  }
  std::vector<LodTensor> results = model.run_with_lod(feeds);
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].value = std::move(results[i]);
}

#pragma GCC visibility push(default)
extern "C" {

const char* PD_GetVersion() {
  return guarded([] {
    static const std::string version = version_text();
    return version.c_str();
  });
}

PD_Predictor* PD_PredictorCreate(PD_Config* config) {
  return guarded([&] {
    if (!required(config, "the config")->fault.empty()) invalid("the config is not valid: {}", config->fault);
    return new_predictor(config->load());
  });
}
PD_Predictor* PD_PredictorClone(PD_Predictor* predictor) {
  return guarded([&] { return new_predictor(session_of(predictor).model); });
}
void PD_PredictorDestroy(PD_Predictor* predictor) { delete predictor; }

size_t PD_PredictorGetInputNum(PD_Predictor* predictor) {
  return guarded([&] { return session_of(predictor).inputs.size(); });
}
size_t PD_PredictorGetOutputNum(PD_Predictor* predictor) {
  return guarded([&] { return session_of(predictor).outputs.size(); });
}
PD_OneDimArrayCstr* PD_PredictorGetInputNames(PD_Predictor* predictor) {
  return guarded([&] { return new_names(session_of(predictor).model.inputs()); });
}
PD_OneDimArrayCstr* PD_PredictorGetOutputNames(PD_Predictor* predictor) {
  return guarded([&] { return new_names(session_of(predictor).model.outputs()); });
}
PD_IOInfos* PD_PredictorGetInputInfos(PD_Predictor* predictor) {
  return guarded([&] { return new_infos(session_of(predictor).model.inputs()); });
}
PD_IOInfos* PD_PredictorGetOutputInfos(PD_Predictor* predictor) {
  return guarded([&] { return new_infos(session_of(predictor).model.outputs()); });
}
PD_Tensor* PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name) {
  return guarded([&] { return new_handle(predictor, true, name); });
}
PD_Tensor* PD_PredictorGetOutputHandle(PD_Predictor* predictor, const char* name) {
  return guarded([&] { return new_handle(predictor, false, name); });
}

PD_Bool PD_PredictorRun(PD_Predictor* predictor) {
  return guarded([&] {
    session_of(predictor).run();
    return true;
  });
}

void PD_PredictorClearIntermediateTensor(PD_Predictor* predictor) {
  guarded([&] {
    const Session& session = session_of(predictor);
    session.model.shrink_memory();
    for (const Port& input : session.inputs) input.recycler.shrink();
  });
}
uint64_t PD_PredictorTryShrinkMemory(PD_Predictor* predictor) {
  PD_PredictorClearIntermediateTensor(predictor);
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace sampan::c
