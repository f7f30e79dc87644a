// Rows that an R function reaches: on the workers of a cluster, or in files.
#pragma once

#include <Rcpp/Light>

#include "likelihood/rows.h"
#include "sampler/settings.h"

namespace bayesgpu {

// From the list that remote_rows() makes in R. Its `ask(question)` puts the question to answer()
// for each shard, and joins the answers.
class RemoteRows : public Rows {
 public:
  RemoteRows(const Rcpp::List& list, Data sample);

  const Remote& remote() const { return remote_; }

  // On whatever back ends the shards are.
  std::unique_ptr<Likelihood> likelihood();

  const Data* view() const override { return nullptr; }
  const Data& sample() const override { return sample_; }
  std::unique_ptr<Likelihood> exact() override;
  std::unique_ptr<Likelihood> squared_distance(double level) override;
  std::vector<Constraint> constraints(double side, const Vector& point, size_t count) override;

 private:
  Data sample_;
  Rcpp::Function ask_;
  Remote remote_;
};

// The other end. `loaded` is the likelihood of the rows, or null if they have only the host's.
Rcpp::NumericVector answer(const Rcpp::List& question, Rows& rows, Likelihood* loaded);

}  // namespace bayesgpu
