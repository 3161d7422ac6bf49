// sketchtex::core on the stored indexes, whose folder is the argument.
#include <sqlite3.h>

#include <algorithm>
#include <cmath>

#include "checks.h"
#include "sketchtex/absorbing.h"
#include "sketchtex/error.h"
#include "sketchtex/index_reader.h"
#include "sketchtex/pseudo_sketch.h"
#include "sketchtex/saliency.h"

namespace {

using namespace sketchtex;
using namespace checks;

struct StoredQuery {
  std::vector<std::int8_t> values;
  std::vector<float> scales;

  StoredQuery(const IndexReader& index, std::int64_t id)
      : values(index.manifest().layout.dimension()), scales(index.manifest().layout.layers()) {
    quantise(index.manifest().layout, index.vector(id), values, scales);
  }
  CodedQueries coded() const { return {{1, values.data(), scales.data()}}; }
};

// As another process would.
void commit(const IndexCopy& index, const std::string& sql) {
  sqlite3* writer = nullptr;
  sqlite3_open((index.path / "catalogue.sqlite").c_str(), &writer);
  sqlite3_busy_timeout(writer, 60'000);
  const std::string all = "PRAGMA synchronous = OFF; BEGIN IMMEDIATE;" + sql +
                          "; UPDATE state SET version = hex(randomblob(8)); COMMIT";
  const int status = sqlite3_exec(writer, all.c_str(), nullptr, nullptr, nullptr);
  expect(status == SQLITE_OK, sqlite3_errmsg(writer));
  sqlite3_close(writer);
}

void every_item_finds_itself(const fs::path& stored) {
  const IndexCopy copy(stored);
  const IndexReader index(copy.path);
  const std::vector<Match> all =
      index.search(StoredQuery(index, 1).coded(), {.k = 1000, .grouped = false})[0];
  expect(all.size() == index.size() && all.size() > 10);
  for (const Match& item : all) {
    const std::vector<Match> own =
        index.search(StoredQuery(index, item.id).coded(), {.k = 3, .grouped = false})[0];
    expect(own[0].score > 0.999f && std::ranges::count(own, item.id, &Match::id) == 1);
    expect(item.path.empty() != item.key.empty());
  }
}

void threads_search_while_items_go(const fs::path& stored) {
  const IndexCopy copy(stored);
  const IndexReader index(copy.path);
  const StoredQuery query(index, 1);
  const std::vector<Match> all = index.search(query.coded(), {.k = 1000})[0];
  std::atomic<std::size_t> started = 0, gone = 0;
  {
    const std::jthread writer([&] {
      while (started < 8) std::this_thread::yield();
      for (; gone < 8; ++gone) {
        const std::string which = " FROM items WHERE id = " + std::to_string(all[gone].id);
        commit(copy, "INSERT INTO dead SELECT segment, id" + which + "; DELETE" + which);
      }
    });
    on_eight_threads([&] {
      ++started;
      for (std::size_t before = 0; before < 8;) {
        before = gone;
        const std::vector<Match> found = index.search(query.coded(), {.k = 1000})[0];
        // One whole state, and none older than the commits that had ended.
        expect(found.size() <= all.size() - before &&
               std::ranges::equal(found, std::span(all).last(found.size()), {}, &Match::id,
                                  &Match::id));
      }
    });
  }
  expect(index.size() == all.size() - 8);
}

template <class Damage>
void is_refused(const fs::path& stored, const std::string& words, Damage damage,
                std::source_location at = std::source_location::current()) {
  const IndexCopy copy(stored);
  damage(copy);
  expect_error<Error>(
      words,
      [&] {
        const IndexReader index(copy.path);
        index.search(StoredQuery(index, 1).coded(), {.k = 1000});
      },
      at);
}

void damage_is_an_error(const fs::path& stored) {
  using Copy = const IndexCopy&;
  is_refused(stored, "altered",
             [](Copy c) { flip_byte(c.segment(), fs::file_size(c.segment()) / 2); });
  is_refused(stored, "damaged", [](Copy c) { fs::resize_file(c.segment(), 100); });
  is_refused(stored, "damaged", [](Copy c) { fs::resize_file(c.segment(), 0); });
  is_refused(stored, "damaged", [](Copy c) { fs::remove(c.segment()); });
  is_refused(stored, "model has been altered",
             [](Copy c) { flip_byte(c.path / "model/simnet.onnx", 9); });
  is_refused(stored, "Cannot read", [](Copy c) { flip_byte(c.path / "catalogue.sqlite", 3); });
  is_refused(stored, "Cannot read",
             [](Copy c) { fs::resize_file(c.path / "catalogue.sqlite", 5000); });
  is_refused(stored, "Cannot read", [](Copy c) { commit(c, "UPDATE state SET settings = '{'"); });
  is_refused(stored, "upgrade", [](Copy c) { commit(c, "PRAGMA user_version = 99"); });
  is_refused(stored, "disagree", [](Copy c) { commit(c, "DELETE FROM items WHERE id = 1"); });
  is_refused(stored, "has no index", [](Copy c) { fs::remove(c.path / "catalogue.sqlite"); });
}

void mistakes_are_errors(const fs::path& stored) {
  const IndexCopy copy(stored);
  const IndexReader index(copy.path);
  const StoredQuery query(index, 1);
  expect_error<Error>("k must", [&] { index.search(query.coded(), {.k = 0}); });
  expect_error<Error>("null", [&] { index.search({{1, nullptr, nullptr}}); });
  expect_error<Error>("alternatives",
                      [&] { index.search({query.coded().codes, nullptr, false, true}); });
  expect_error<Error>("", [&] { index.vector(-5); });
  expect_error<Error>("", [] { saliency(ImageView{nullptr, 4, 4, 3}); });
  expect_error<Error>("no model", [&] { Manifest::read(copy.path); });
  std::ofstream(copy.path / "manifest.json") << R"({"format": 1, "layers": [{"channels": 1e30}]})";
  expect_error<Error>("not a model's manifest", [&] { Manifest::read(copy.path); });
  fs::rename(copy.path / "catalogue.sqlite", copy.path / "moved");
  expect_error<Error>("open it again", [&] { index.size(); });
}

void the_papers_methods_are_there() {
  // From node 1, a walk ends at 0 once for every three times that it ends at 2.
  const std::vector<double> chances = absorption_probabilities(
      3, std::vector<Edge>{{1, 0, 1}, {1, 2, 3}}, std::vector<std::size_t>{0, 2});
  expect(std::abs(chances[2] - 0.25) < 1e-12 && std::abs(chances[3] - 0.75) < 1e-12);

  Image photo(90, 70, 3, 200);
  for (int y = 25; y < 45; ++y) std::fill_n(photo.at(30, y), 3 * 30, 20);
  on_eight_threads([&] {
    Image map = saliency(photo.view());
    expect(*map.at(45, 35) > 200 && *map.at(5, 5) < 20);
    expect(std::ranges::min(pseudo_sketch(photo.view()).pixels) < 100);
  });

  const float a[] = {1, 0}, b[] = {1, 1};
  float cosine[1];
  layer_cosines({1, {{2, 1}}, {a}}, {1, {{2, 1}}, {b}}, cosine);
  expect(std::abs(cosine[0] - std::sqrt(0.5f)) < 1e-6f);
}

}  // namespace

int main(int, char** arguments) {
  const fs::path stored = arguments[1];
  for (const auto& entry : fs::directory_iterator(stored)) {
    if (fs::exists(entry.path() / "catalogue.sqlite")) every_item_finds_itself(entry.path());
  }
  threads_search_while_items_go(stored / "format-1");
  damage_is_an_error(stored / "format-1");
  mistakes_are_errors(stored / "format-1");
  the_papers_methods_are_there();
  return failures != 0;
}
