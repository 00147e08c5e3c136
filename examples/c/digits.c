// Reads the sample digits through the C API.
//
// usage: digits examples/digits examples/digits/sample.npy
#include <pd_inference_api.h>
#include <stdio.h>

enum { kImages = 4, kSide = 8, kClasses = 10 };

// The elements are the last bytes of a .npy file.
static int read_elements(const char* path, void* elements, long size) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) return 0;
  const int done = fseek(file, -size, SEEK_END) == 0 && fread(elements, (size_t)size, 1, file) == 1;
  fclose(file);
  return done;
}

int main(int argc, char** argv) {
  float pixels[kImages * kSide * kSide];
  if (argc != 3 || !read_elements(argv[2], pixels, sizeof pixels)) {
    fputs("usage: digits MODEL SAMPLE.npy\n", stderr);
    return 2;
  }

  PD_Config* config = PD_ConfigCreate();
  PD_ConfigSetModelDir(config, argv[1]);
  PD_Predictor* predictor = PD_PredictorCreate(config);
  PD_ConfigDestroy(config);
  if (predictor == NULL) return 1;  // The reason is on standard error, and in SampanLastError().

  int32_t shape[] = {kImages, 1, kSide, kSide};
  PD_Tensor* input = PD_PredictorGetInputHandle(predictor, "image");
  PD_TensorReshape(input, 4, shape);
  PD_TensorCopyFromCpuFloat(input, pixels);
  if (!PD_PredictorRun(predictor)) return 1;

  float probabilities[kImages][kClasses];
  PD_OneDimArrayCstr* names = PD_PredictorGetOutputNames(predictor);
  PD_Tensor* output = PD_PredictorGetOutputHandle(predictor, names->data[0]);
  PD_TensorCopyToCpuFloat(output, probabilities[0]);
  for (int image = 0; image < kImages; ++image) {
    int best = 0;
    for (int digit = 1; digit < kClasses; ++digit) {
      if (probabilities[image][digit] > probabilities[image][best]) best = digit;
    }
    printf("%d %f\n", best, probabilities[image][best]);
  }

  PD_OneDimArrayCstrDestroy(names);
  PD_TensorDestroy(input);
  PD_TensorDestroy(output);
  PD_PredictorDestroy(predictor);
  return 0;
}
