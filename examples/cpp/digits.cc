// Reads the sample digits through the C++ API.
//
// usage: digits examples/digits examples/digits/sample.npy
#include <sampan/sampan.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <span>

int main(int argc, char** argv) try {
  // The elements are the last bytes of a .npy file.
  const sampan::Tensor images(sampan::DType::kFloat32, {4, 1, 8, 8});
  if (argc != 3 || !std::ifstream(argv[2], std::ios::binary)
                        .seekg(-images.bytes(), std::ios::end)
                        .read(images.as<char>(), images.bytes())) {
    std::cerr << "usage: digits MODEL SAMPLE.npy\n";
    return 2;
  }

  const sampan::Model model = sampan::Model::load(argv[1]);
  const sampan::Tensor probabilities = model.run({{"image", images}})[0];

  const int64_t classes = probabilities.shape()[1];
  for (int64_t image = 0; image < probabilities.shape()[0]; ++image) {
    const std::span row(probabilities.as<float>() + image * classes, classes);
    const auto best = std::ranges::max_element(row);
    std::cout << best - row.begin() << ' ' << *best << '\n';
  }
} catch (const sampan::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
