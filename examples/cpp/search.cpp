// search INDEX MODEL PICTURE.ppm prints the id, score and path of the 20 best matches.
#include <sketchtex/error.h>
#include <sketchtex/searcher.h>

#include <fstream>
#include <iostream>
#include <iterator>

int main(int count, char** arguments) {
  if (count != 4) {
    std::cerr << "Usage: search INDEX MODEL PICTURE.ppm\n";
    return 2;
  }
  // A real program would decode with the image library that it has already.
  std::ifstream file(arguments[3], std::ios::binary);
  std::string magic;
  int width = 0, height = 0, white = 0;
  (file >> magic >> width >> height >> white).get();
  const std::vector<std::uint8_t> pixels(std::istreambuf_iterator<char>(file), {});
  if (magic != "P6" || white != 255 || std::ssize(pixels) != 3LL * width * height) {
    std::cerr << arguments[3] << " is not an 8-bit PPM file.\n";
    return 2;
  }

  try {
    const sketchtex::Searcher searcher(arguments[1], arguments[2]);
    for (const sketchtex::Match& match : searcher.search({pixels.data(), width, height, 3})) {
      std::cout << match.id << ' ' << match.score << ' ' << match.path.string() << match.key
                << '\n';
    }
  } catch (const sketchtex::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
