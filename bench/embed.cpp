// embed INDEX MODEL reads "file width height" lines of raw RGB pictures, searches with each, and
// prints the milliseconds that the search took.
#include <sketchtex/searcher.h>

#include <chrono>
#include <fstream>
#include <iostream>

int main(int, char** arguments) {
  const sketchtex::Searcher searcher(arguments[1], arguments[2]);
  std::string file;
  for (int width, height; std::cin >> file >> width >> height;) {
    sketchtex::Image picture(width, height, 3);
    std::ifstream(file, std::ios::binary)
        .read(reinterpret_cast<char*>(picture.pixels.data()), std::ssize(picture.pixels));
    const auto start = std::chrono::steady_clock::now();
    searcher.search(picture.view());
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    std::cout << taken.count() << std::endl;
  }
}
