#include "checkpoint/run_state.h"

#include <algorithm>
#include <system_error>
#include <utility>

namespace bayesgpu {

Journal::Journal(FitSettings settings, size_t dimension, DrawStore store)
    : settings_(std::move(settings)), dimension_(dimension), store_(store) {}

uint32_t Journal::slowest() const {
  uint64_t least = standing_.iterations(*ground_, 0);
  for (size_t id = 1; id < settings_.chains; ++id)
    least = std::min(least, standing_.iterations(*ground_, id));
  return static_cast<uint32_t>(least);
}

uint32_t Journal::furthest() const {
  uint64_t most = 0;
  for (size_t id = 0; id < settings_.chains; ++id)
    most = std::max(most, standing_.iterations(*ground_, id));
  return static_cast<uint32_t>(most);
}

void Journal::begin(Groundwork ground, Standing standing) {
  clear();
  ground_ = std::move(ground);
  ground_->needs_double = needs_double_;
  note(std::move(standing));
  save();
}

void Journal::note(Standing standing) {
  await_save();
  standing_ = std::move(standing);
  unsaved_ = true;
  if (!standing_.trusted) return;
  trusted_ = standing_;
  saved_trusted_ = saved_;
}

void Journal::roll_back() {
  await_save();
  if (!trusted_) {
    clear();
    return;
  }
  rewind(saved_trusted_);
  note(*trusted_);
}

void Journal::clear() {
  await_save();
  ground_.reset();
  trusted_.reset();
  unsaved_ = false;
  rewind(saved_blank_);
}

void Journal::require_double() {
  clear();
  needs_double_ = true;
}

void Journal::rewind(Saved saved) {
  // The identity may have been written since.
  saved_ = saved.identity ? std::move(saved) : saved_blank_;
  if (file_) file_->rewind(saved_.mark);
}

size_t Journal::kept(const Standing& standing, size_t id) const {
  const uint64_t warmup = ground_->warmup.iterations;
  return ceil_div(std::max(standing.iterations(*ground_, id), warmup) - warmup, settings_.thin);
}

std::vector<size_t> Journal::all_kept() const {
  std::vector<size_t> counts(settings_.chains);
  for (size_t id = 0; id < settings_.chains; ++id) counts[id] = kept(standing_, id);
  return counts;
}

template <class Archive>
void Journal::transfer_draws(Archive& archive, const Standing& standing,
                             const std::vector<size_t>& from) const {
  const size_t rows = settings_.kept_draws();
  for (size_t id = 0; id < settings_.chains; ++id) {
    const auto transfer_runs = [&](double* array, size_t variables) {
      for (size_t v = 0; v < variables; ++v) {
        archive.numbers(array + (v * settings_.chains + id) * rows + from[id],
                        kept(standing, id) - from[id]);
      }
    };
    transfer_runs(store_.draws, dimension_ + 1);
    transfer_runs(store_.sampler, kSamplerVariables.size());
  }
}

void Journal::write_progress(Writer& writer, const std::vector<size_t>& from) const {
  writer(standing_);
  transfer_draws(writer, standing_, from);
}

bool Journal::is_possible(const Standing& standing) const {
  const std::vector<IndependenceChain>& walkers = standing.independence.chains;
  if ((ground_->independence ? walkers.size() : standing.nuts.size()) != settings_.chains)
    return false;
  const uint64_t total = uint64_t{ground_->warmup.iterations} + settings_.iter_sampling;
  if (!ground_->independence) {
    return std::all_of(standing.nuts.begin(), standing.nuts.end(),
                       [&](const ChainState& chain) { return chain.iterations <= total; });
  }
  return std::all_of(walkers.begin(), walkers.end(), [&](const IndependenceChain& chain) {
    return chain.steps == walkers[0].steps &&
           chain.steps <= total * ground_->independence->steps_per_draw;
  });
}

void Journal::read_ground(Reader& reader) {
  Groundwork ground;
  reader(ground);
  reader.require(ground.warmup.iterations <= kMaxIterations);
  ground_ = std::move(ground);
  needs_double_ = ground_->needs_double;
}

// Nothing changes unless all of it can be read.
void Journal::read_progress(Reader& reader, const std::vector<size_t>& from) {
  Standing standing;
  reader(standing);
  reader.require(is_possible(standing));
  size_t draws = 0;
  for (size_t id = 0; id < settings_.chains; ++id) {
    reader.require(from[id] <= kept(standing, id));
    draws += kept(standing, id) - from[id];
  }
  reader.require(reader.words_left() == draws * (dimension_ + 1 + kSamplerVariables.size()));
  transfer_draws(reader, standing, from);
  note(std::move(standing));
}

Bytes Journal::dump(size_t kept) const {
  Writer writer(dimension_);
  writer(*ground_);
  write_progress(writer, std::vector<size_t>(settings_.chains, kept));
  return writer.bytes();
}

void Journal::load(const Bytes& bytes, size_t kept) {
  Reader reader(bytes, dimension_);
  read_ground(reader);
  read_progress(reader, std::vector<size_t>(settings_.chains, kept));
}

bool Journal::attach(std::unique_ptr<RecordFile> file, std::optional<Bytes> identity) {
  file_ = std::move(file);
  saved_ = saved_blank_ = {file_->mark(), !identity};
  if (identity) identity_ = std::move(*identity);
  bool sound = true;
  try {
    if (saved_.identity) read_records();
  } catch (const FormatError&) {
    sound = false;
  }
  sound = sound && !file_->damaged();
  file_->rewind(saved_.mark);
  save();
  return sound;
}

void Journal::detach() {
  await_save();
  file_.reset();
}

// The second record has the groundwork before its progress, and takes the place of a loaded fit's.
void Journal::read_records() {
  while (const std::optional<Bytes> record = file_->next()) {
    Reader reader(*record, dimension_);
    if (saved_.ground) {
      read_progress(reader, saved_.kept);
    } else {
      Journal first(settings_, dimension_, store_);
      first.load(*record, 0);
      ground_ = std::move(first.ground_);
      needs_double_ = first.needs_double_;
      trusted_.reset();
      note(std::move(first.standing_));
    }
    mark_saved();
  }
}

void Journal::mark_saved() {
  saved_ = {file_->mark(), true, true, all_kept()};
  if (standing_.trusted) saved_trusted_ = saved_;
  unsaved_ = false;
}

void Journal::append_news() {
  file_->restore();
  if (!saved_.identity) {
    file_->append(identity_);
    saved_ = saved_blank_ = {file_->mark(), true};
  }
  if (!unsaved_) return;
  Writer writer(dimension_);
  if (!saved_.ground) writer(*ground_);
  write_progress(writer, saved_.ground ? saved_.kept : std::vector<size_t>(settings_.chains));
  file_->append(writer.bytes());
  mark_saved();
}

void Journal::start_saving() {
  await_save();
  if (file_) saving_ = std::async(std::launch::async, [this] { append_news(); });
}

void Journal::await_save() {
  try {
    if (saving_.valid()) saving_.get();
  } catch (const std::system_error& error) {
    trouble_ = error.code().message();
  }
}

void Journal::save() {
  start_saving();
  await_save();
}

}  // namespace bayesgpu
