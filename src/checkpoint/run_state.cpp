#include "checkpoint/run_state.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "sampler/choice.h"

namespace bayesgpu {

RunState::RunState(FitSettings settings, size_t dimension, DrawStore store)
    : settings_(std::move(settings)), dimension_(dimension), store_(store) {}

uint32_t RunState::slowest() const {
  uint64_t least = chains_.sampler->position(0).iterations;
  for (size_t id = 1; id < settings_.chains; ++id)
    least = std::min(least, chains_.sampler->position(id).iterations);
  return static_cast<uint32_t>(least);
}

uint32_t RunState::furthest() const {
  uint64_t most = 0;
  for (size_t id = 0; id < settings_.chains; ++id)
    most = std::max(most, chains_.sampler->position(id).iterations);
  return static_cast<uint32_t>(most);
}

void RunState::begin(Initialisation initial, ChainStates chains) {
  clear();
  initial_ = std::move(initial);
  initial_->needs_double = needs_double_;
  note(std::move(chains));
  save();
}

void RunState::note(ChainStates chains) {
  await_save();
  chains_ = std::move(chains);
  unsaved_ = true;
  if (!chains_.trusted) return;
  trusted_ = chains_;
  saved_trusted_ = saved_;
}

void RunState::roll_back() {
  await_save();
  if (!trusted_) {
    clear();
    return;
  }
  rewind(saved_trusted_);
  note(*trusted_);
}

void RunState::clear() {
  await_save();
  initial_.reset();
  trusted_.reset();
  unsaved_ = false;
  rewind(saved_blank_);
}

void RunState::require_double() {
  clear();
  needs_double_ = true;
}

void RunState::rewind(Saved saved) {
  // The identity may have been written since.
  saved_ = saved.identity ? std::move(saved) : saved_blank_;
  if (file_) file_->rewind(saved_.mark);
}

size_t RunState::kept(const ChainStates& chains, size_t id) const {
  const uint64_t warmup = initial_->warmup.iterations;
  return ceil_div(std::max(chains.sampler->position(id).iterations, warmup) - warmup,
                  settings_.thin);
}

std::vector<size_t> RunState::all_kept() const {
  std::vector<size_t> counts(settings_.chains);
  for (size_t id = 0; id < settings_.chains; ++id) counts[id] = kept(chains_, id);
  return counts;
}

size_t RunState::words_of(size_t draws) const {
  const size_t whole = store_.left_out > 0 ? settings_.level_draws(draws) * (dimension_ + 1) : 0;
  return whole + draws * (dimension_ - store_.left_out + 1 + kSamplerVariables.size());
}

template <class Archive>
void RunState::transfer_draws(Archive& archive, const ChainStates& chains,
                              const std::vector<size_t>& from) const {
  const size_t rows = settings_.kept_draws();
  for (size_t id = 0; id < settings_.chains; ++id) {
    const auto transfer_runs = [&](double* array, size_t variables, auto held) {
      const size_t first = held(from[id]);
      for (size_t v = 0; v < variables; ++v) {
        archive.numbers(array + (v * settings_.chains + id) * held(rows) + first,
                        held(kept(chains, id)) - first);
      }
    };
    const auto all = [](size_t draws) { return draws; };
    transfer_runs(store_.draws, dimension_ - store_.left_out + 1, all);
    transfer_runs(store_.sampler, kSamplerVariables.size(), all);
    if (store_.left_out == 0) continue;
    transfer_runs(store_.whole, dimension_ + 1,
                  [&](size_t draws) { return settings_.level_draws(draws); });
  }
}

void RunState::write_progress(Writer& writer, const std::vector<size_t>& from) const {
  chains_.sampler->save_chains(writer);
  writer(chains_.passes, chains_.single, chains_.trusted);
  transfer_draws(writer, chains_, from);
}

void RunState::write_initialisation(Writer& writer) const {
  writer(*initial_);
  save_sampler(writer, *chains_.sampler);
  writer(initial_->warmup);
}

// Nothing changes unless all of it can be read.
void RunState::read_progress(Reader& reader, const SamplerState& plan,
                             const std::vector<size_t>& from) {
  ChainStates chains{
      plan.load_chains(reader, uint64_t{initial_->warmup.iterations} + settings_.iter_sampling)};
  reader(chains.passes, chains.single, chains.trusted);
  reader.require(chains.sampler->chains() == settings_.chains);
  size_t words = 0;
  for (size_t id = 0; id < settings_.chains; ++id) {
    reader.require(from[id] <= kept(chains, id));
    words += words_of(kept(chains, id)) - words_of(from[id]);
  }
  reader.require(reader.words_left() == words);
  transfer_draws(reader, chains, from);
  note(std::move(chains));
}

Bytes RunState::dump(size_t kept) const {
  Writer writer(dimension_);
  write_initialisation(writer);
  write_progress(writer, std::vector<size_t>(settings_.chains, kept));
  return writer.bytes();
}

void RunState::load(const Bytes& bytes, size_t kept) {
  Reader reader(bytes, dimension_);
  Initialisation initial;
  reader(initial);
  const SharedState plan = load_sampler(reader);
  reader(initial.warmup);
  reader.require(initial.warmup.iterations <= kMaxIterations);
  needs_double_ = initial.needs_double;
  initial_ = std::move(initial);
  try {
    read_progress(reader, *plan, std::vector<size_t>(settings_.chains, kept));
  } catch (const FormatError&) {
    initial_.reset();
    throw;
  }
}

bool RunState::attach(std::unique_ptr<RecordFile> file, std::optional<Bytes> identity) {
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

void RunState::detach() {
  await_save();
  file_.reset();
}

// The second record has the initialisation before its progress, and takes the place of a loaded
// fit's.
void RunState::read_records() {
  while (const std::optional<Bytes> record = file_->next()) {
    Reader reader(*record, dimension_);
    if (saved_.initial) {
      read_progress(reader, *chains_.sampler, saved_.kept);
    } else {
      RunState first(settings_, dimension_, store_);
      first.load(*record, 0);
      initial_ = std::move(first.initial_);
      needs_double_ = first.needs_double_;
      trusted_.reset();
      note(std::move(first.chains_));
    }
    mark_saved();
  }
}

void RunState::mark_saved() {
  saved_ = {file_->mark(), true, true, all_kept()};
  if (chains_.trusted) saved_trusted_ = saved_;
  unsaved_ = false;
}

void RunState::append_news() {
  file_->restore();
  if (!saved_.identity) {
    file_->append(identity_);
    saved_ = saved_blank_ = {file_->mark(), true};
  }
  if (!unsaved_) return;
  Writer writer(dimension_);
  if (!saved_.initial) write_initialisation(writer);
  write_progress(writer, saved_.initial ? saved_.kept : std::vector<size_t>(settings_.chains));
  file_->append(writer.bytes());
  mark_saved();
}

void RunState::start_saving() {
  await_save();
  if (file_) saving_ = std::async(std::launch::async, [this] { append_news(); });
}

void RunState::await_save() {
  try {
    if (saving_.valid()) saving_.get();
  } catch (const std::system_error& error) {
    trouble_ = error.code().message();
  }
}

void RunState::save() {
  start_saving();
  await_save();
}

}  // namespace bayesgpu
