// The split of rows among devices, and the shards that a process holds, for R.
#include <Rcpp/Light>
#include <memory>

#include "from_r.h"
#include "placement/local_rows.h"
#include "r_remote.h"

namespace {

struct Holding {
  struct Shard {
    Shard(const Rcpp::List& given, bayesgpu::Workers& workers)
        : list(given), data(list), rows(data.view(), workers) {}

    Rcpp::List list;  // keeps R's memory alive
    bayesgpu::RData data;
    bayesgpu::LocalRows rows;
    std::unique_ptr<bayesgpu::Likelihood> loaded;
  };

  explicit Holding(size_t threads) : workers(threads, [this] { poll(); }) {}

  std::function<void()> poll;  // of the current call from R
  bayesgpu::Workers workers;
  bayesgpu::Timeline untraced;
  std::vector<std::unique_ptr<Shard>> shards;
};

}  // namespace

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_share_rows(const Rcpp::List& data, const Rcpp::List& targets,
                                   const std::vector<double>& shares) {
  std::vector<bayesgpu::opencl::Target> devices;
  for (SEXP target : targets) devices.push_back(bayesgpu::target_from_r(target).value());
  const auto rows = bayesgpu::share_rows(bayesgpu::RData(data).view(), devices, shares);
  return {rows.begin(), rows.end()};
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_open_holding(size_t threads) { return Rcpp::XPtr<Holding>(new Holding(threads)); }

// Frees the devices and ends the threads.
// [[Rcpp::export(rng = false)]]
void cpp_close_holding(SEXP pointer) { Rcpp::XPtr<Holding>(pointer).release(); }

// With NULL for `targets`, the host keeps no copy of the rows. Returns the shard's slot.
// [[Rcpp::export(rng = false)]]
size_t cpp_hold_shard(SEXP pointer, const Rcpp::List& data, SEXP targets) {
  Holding& holding = *Rcpp::XPtr<Holding>(pointer);
  holding.poll = bayesgpu::interrupt_poll();
  auto shard = std::make_unique<Holding::Shard>(data, holding.workers);
  if (Rf_isNull(targets) == 0) {
    shard->loaded = load_rows(shard->data.view(), bayesgpu::split_from_r(targets), holding.workers,
                              holding.untraced);
  }
  holding.shards.push_back(std::move(shard));
  return holding.shards.size() - 1;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_ask_shard(SEXP pointer, size_t slot, const Rcpp::List& question,
                                  SEXP pace) {
  Holding& holding = *Rcpp::XPtr<Holding>(pointer);
  holding.poll = bayesgpu::interrupt_poll(pace);
  Holding::Shard& held = *holding.shards.at(slot);
  return bayesgpu::answer(question, held.rows, held.loaded.get());
}
