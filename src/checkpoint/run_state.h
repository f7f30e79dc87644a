// What a run has achieved. It outlasts an attempt on one device and, with a file, the process.
#pragma once

#include <future>
#include <memory>
#include <string>

#include "checkpoint/record_file.h"
#include "sampler/sampler.h"

namespace bayesgpu {

struct ChainStates {
  SharedState sampler;
  uint64_t passes = 0;
  bool single = false;   // some of it was in single precision
  bool trusted = false;  // no device had a part in it since the host last agreed
};

class RunState {
 public:
  // Of the settings, only those that shape the draws matter.
  RunState(FitSettings settings, size_t dimension, DrawStore store);

  DrawStore store() const { return store_; }

  // The next four need it to have started.
  bool started() const { return initial_.has_value(); }
  const Initialisation& initialisation() const { return *initial_; }
  const ChainStates& chains() const { return chains_; }
  uint32_t slowest() const;  // these two count iterations, warm-up included
  uint32_t furthest() const;

  void begin(Initialisation initial, ChainStates chains);

  // The store must hold the draws up to there.
  void note(ChainStates chains);

  // These drop what is known to be wrong: all since the last trusted state, or everything.
  void roll_back();
  void clear();

  // Single precision was too coarse, so nothing stands, and later attempts need not try it.
  void require_double();
  bool needs_double() const { return needs_double_; }

  // For a saved fit, which holds each chain's first `kept` draws itself. load() expects them in the
  // store, and throws FormatError.
  Bytes dump(size_t kept) const;
  void load(const Bytes& bytes, size_t kept);

  // Takes over the rest of the file's records, as far as they are sound. Returns whether all were.
  // The caller has read the first, unless there is none and it is to be this `identity`.
  bool attach(std::unique_ptr<RecordFile> file, std::optional<Bytes> identity);

  // Lets go of the file, and keeps all else.
  void detach();

  // Brings the file up to date. A failure costs nothing else, and is kept as trouble().
  void save();

  // The same, while the chains go on adding to the store. Any change to the run state waits for it.
  void start_saving();

  const std::string& trouble() const { return trouble_; }

 private:
  // How much of the run the file holds.
  struct Saved {
    RecordFile::Mark mark = {};
    bool identity = false;
    bool initial = false;
    std::vector<size_t> kept = {};  // draws of each chain
  };

  size_t kept(const ChainStates& chains, size_t id) const;
  std::vector<size_t> all_kept() const;
  size_t words_of(size_t draws) const;  // a chain's first so many, in a file
  void rewind(Saved saved);
  void read_records();
  void append_news();
  void await_save();
  void mark_saved();
  void write_initialisation(Writer& writer) const;
  void read_progress(Reader& reader, const SamplerState& plan, const std::vector<size_t>& from);
  void write_progress(Writer& writer, const std::vector<size_t>& from) const;

  template <class Archive>
  void transfer_draws(Archive& archive, const ChainStates& chains,
                      const std::vector<size_t>& from) const;

  FitSettings settings_;
  size_t dimension_;
  DrawStore store_;

  std::optional<Initialisation> initial_;
  ChainStates chains_;
  std::optional<ChainStates> trusted_;
  bool needs_double_ = false;

  std::unique_ptr<RecordFile> file_;
  Bytes identity_;
  Saved saved_;
  Saved saved_blank_;    // with the identity alone
  Saved saved_trusted_;  // with nothing past `trusted_`
  bool unsaved_ = false;
  std::string trouble_;
  std::future<void> saving_;  // last, so that it ends before what it reads
};

}  // namespace bayesgpu
