#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <system_error>

#include "fixtures.h"
#include "placement/local_rows.h"
#include "run/fit.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

struct Scratch {
  std::string path = (std::filesystem::temp_directory_path() /
                      ("bayesgpu-" + std::to_string(std::random_device()())))
                         .string();

  ~Scratch() { (void)std::remove(path.c_str()); }

  Bytes read() const {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  void write(const Bytes& bytes) const {
    std::ofstream file(path, std::ios::binary);
    std::copy(bytes.begin(), bytes.end(), std::ostreambuf_iterator<char>(file));
  }

  std::vector<Bytes> records() const {
    RecordFile file(path);
    std::vector<Bytes> found;
    while (auto record = file.next()) found.push_back(std::move(*record));
    return found;
  }
};

std::vector<Bytes> write_records(const Scratch& scratch) {
  std::vector<Bytes> records{Bytes(13, 1), Bytes(), Bytes(40, 0), Bytes(8, 255)};
  RecordFile file(scratch.path);
  for (const Bytes& record : records) file.append(record);
  return records;
}

FitSettings short_settings(const char* algorithm, uint32_t iterations) {
  FitSettings settings;
  settings.algorithm = algorithm;
  settings.chains = 2;
  settings.iter_sampling = iterations;
  settings.iter_warmup = 25;
  settings.max_depth = 4;
  settings.save_every = 0;
  return settings;
}

struct SmallRun {
  Problem problem{60, 2};
  Data data = problem.data();
  Model model = normal_model(data);
  FitSettings settings;
  Vector draws;
  Vector sampler;
  RunState run_state;

  explicit SmallRun(const char* algorithm, uint32_t iterations = 6)
      : settings(short_settings(algorithm, iterations)),
        draws(size_t{8} * iterations),
        sampler(2 * kSamplerVariables.size() * iterations),
        run_state(settings, 3, {draws.data(), sampler.data()}) {}

  void attach(const Scratch& scratch) {
    auto file = std::make_unique<RecordFile>(scratch.path);
    const bool fresh = !file->next();
    REQUIRE(run_state.attach(std::move(file), fresh ? std::optional(Bytes{1}) : std::nullopt));
  }

  FitReport finish() {
    Workers workers(1);
    Timeline timeline;
    LocalRows rows(data, workers);
    return fit(rows, model, {Vector(3)}, settings, run_state, {workers, timeline, nullptr});
  }
};

}  // namespace

TEST_CASE("a record file cut at any length gives its whole records, and grows again") {
  const Scratch scratch;
  const std::vector<Bytes> records = write_records(scratch);
  Bytes bytes = scratch.read();
  size_t whole = records.size();
  for (size_t end = bytes.size(); !bytes.empty();) {
    bytes.pop_back();
    if (whole > 0 && bytes.size() < end) end -= 24 + records[--whole].size();
    std::vector<Bytes> wanted = records;
    wanted.resize(whole);
    scratch.write(bytes);
    {
      RecordFile file(scratch.path);
      for (const Bytes& record : wanted) REQUIRE(file.next() == record);
      REQUIRE_FALSE(file.next());
      REQUIRE_FALSE(file.damaged());
      file.append(wanted.emplace_back(Bytes{7}));
    }
    REQUIRE(scratch.records() == wanted);
  }
}

TEST_CASE("any changed bit of a record file is noticed") {
  const Scratch scratch;
  const std::vector<Bytes> records = write_records(scratch);
  const Bytes bytes = scratch.read();
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    Bytes changed = bytes;
    changed[bit / 8] ^= static_cast<unsigned char>(1U << bit % 8);
    scratch.write(changed);
    if (bit / 8 < 24) {
      REQUIRE_THROWS_AS(RecordFile(scratch.path), FormatError);
      continue;
    }
    RecordFile file(scratch.path);
    for (size_t r = 0; const auto record = file.next(); ++r) REQUIRE(*record == records.at(r));
    REQUIRE(file.damaged());
  }
}

TEST_CASE("a record file has one holder") {
  const Scratch scratch;
  {
    const RecordFile first(scratch.path);
    CHECK_THROWS_AS(RecordFile(scratch.path), std::system_error);
  }
  CHECK_NOTHROW(RecordFile(scratch.path));
}

TEST_CASE("a save holds only the draws since the last") {
  const Scratch scratch;
  size_t without_draws = 0;
  {
    SmallRun run("nuts", 60);
    run.attach(scratch);
    run.finish();
    without_draws = run.run_state.dump(60).size();
  }
  const std::vector<Bytes> records = scratch.records();
  REQUIRE(records.size() > 100);
  const size_t one_draw_each = 2 * (4 + kSamplerVariables.size()) * kWordBytes;
  for (size_t r = 2; r < records.size(); ++r)
    REQUIRE(records[r].size() <= without_draws + one_draw_each);
}

TEST_CASE("a run goes on from any save to the same draws") {
  const char* algorithm = GENERATE(as<const char*>(), "nuts", "independence");
  SmallRun whole(algorithm);
  whole.finish();
  const Scratch scratch;
  for (size_t tenths = 10; tenths > 0; --tenths) {
    {
      SmallRun run(algorithm);
      run.attach(scratch);
      run.finish();
      REQUIRE(run.draws == whole.draws);
    }
    std::filesystem::resize_file(scratch.path, scratch.read().size() * (tenths - 1) / 10);
  }
}

// A checksum stops all of these in a file, but a saved fit has none.
TEST_CASE("a state with any word replaced is read or refused") {
  const char* algorithm = GENERATE(as<const char*>(), "nuts", "independence");
  SmallRun whole(algorithm);
  whole.finish();
  const Bytes bytes = whole.run_state.dump(0);
  size_t refused = 0;
  SmallRun run(algorithm);
  const auto read = [&](const Bytes& state) {
    try {
      run.run_state.load(state, 0);
      run.run_state.chains().sampler->diagnostics(run.data.rows);
    } catch (const FormatError&) {
      ++refused;
    }
  };
  const size_t words = std::min<size_t>(bytes.size() / kWordBytes, 400);
  for (size_t w = 0; w < words; ++w) read({bytes.data(), bytes.data() + w * kWordBytes});
  REQUIRE(refused == words);
  for (size_t w = 0; w < words; ++w) {
    for (const uint64_t word :
         {uint64_t{0}, uint64_t{1}, uint64_t{5}, uint64_t{1} << 31, ~uint64_t{0}}) {
      Bytes changed = bytes;
      std::memcpy(&changed[w * kWordBytes], &word, kWordBytes);
      read(changed);
    }
  }
  CHECK(refused > words);
}

TEST_CASE("draws that single precision made too coarsely are dropped on leaving it") {
  const double error = GENERATE(0.0, 0.1);
  SmallRun run("nuts");
  run.finish();
  const Vector sound = run.draws;
  ChainStates chains = run.run_state.chains();
  chains.single = true;
  run.run_state.note(chains);
  for (size_t d = 0; d < 12; d += 2) run.draws[36 + d] += error;  // in lp__
  CHECK(run.finish().dropped_draws == (error > 0));
  CHECK(run.draws == sound);
}
