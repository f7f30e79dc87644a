# How soon Ctrl-C is answered, at moments all through a large fit.
# Usage: Rscript bench/interrupt.R gpu|cpu
source("bench/common.R")
device <- chosen_device()
session <- callr::r_session$new()
invisible(session$run(
  function(device) {
    x <- matrix(rnorm(50000 * 2000), ncol = 2000)
    y <- rbinom(nrow(x), 1, 0.5)
    fit <- function(rows, ...) {
      bayesgpu::fit_logit_gpu(x[rows, ], y[rows], device = device, ...)
    }
    # A driver's start and its compiler cannot be interrupted.
    fit(1:10, chains = 1, iter_warmup = 0, iter_sampling = 1)
    list2env(list(x = x, y = y), globalenv())
  },
  list(device)
))

card_memory <- function() {
  query <- "--query-gpu=memory.used --format=csv,noheader,nounits"
  if (device == "gpu") as.numeric(system2("nvidia-smi", query, TRUE)) else NA
}
idle <- card_memory()
waits <- vapply(
  c(0.1, 0.3, 0.6, 1, 2, 4, 8),
  function(moment) {
    session$call(
      function(device) {
        tryCatch(
          bayesgpu::fit_logit_gpu(
            x,
            y,
            device = device,
            iter_sampling = 1e7,
            thin = 1e5
          ),
          interrupt = function(e) "interrupted"
        )
      },
      list(device)
    )
    Sys.sleep(moment)
    session$interrupt()
    wait <- seconds(session$poll_process(60000))
    stopifnot(identical(session$read()$result, "interrupted"))
    wait
  },
  0
)
report("Longest wait after Ctrl-C, s", max(waits), 1)
report("GPU memory still held afterwards, MiB", card_memory() - idle)
session$close()
