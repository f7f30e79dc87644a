# A formula on 20 million rows in Parquet files, with no cluster. Needs
# nanoparquet.
# Usage: Rscript bench/parquet.R gpu|cpu
source("bench/common.R")
device <- chosen_device()

# Each file has its own regions, so none has all the levels.
folder <- tempfile()
dir.create(folder)
invisible(callr::r(
  function(folder) {
    for (part in 1:80) {
      set.seed(part)
      n <- 250000
      region <- sample(part %/% 20 + 1:2, n, TRUE)
      rows <- data.frame(
        age = runif(n, 18, 90),
        income = rlnorm(n, 10),
        region = letters[region]
      )
      rows$y <- rbinom(
        n,
        1,
        plogis((rows$age - 50) / 30 - 0.2 * log(rows$income) + region / 4)
      )
      nanoparquet::write_parquet(
        rows,
        file.path(folder, paste0(part, ".parquet"))
      )
    }
  },
  list(folder)
))

shards <- sharded_data(
  dir(folder, full.names = TRUE),
  nanoparquet::read_parquet
)
time <- seconds(
  fit <- fit_glm_gpu(
    y ~ scale(age) + log(income) + region,
    shards,
    binomial(),
    seed = 1,
    device = device
  )
)
print(fit)
report("The fit, s", time)
time <- seconds(average_prediction(fit, "region", ndraws = 100))
report("average_prediction() with 100 draws, s", time)
report("The process's peak, MB", process_memory("VmHWM") / 1e6, 1000)
unlink(folder, recursive = TRUE)
