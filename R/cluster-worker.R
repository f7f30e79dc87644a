# A worker's side of R/cluster-master.R.

new_worker <- function(number) list2env(list(number = number))

perform <- function(worker, task, arguments) {
  task <- get(task, mode = "function")
  do.call(task, c(list(worker), arguments), quote = TRUE)
}

receive_values <- function(worker, ...) {
  list2env(list(...), worker)
  NULL
}

clear_worker <- function(worker) {
  release_shards(worker)
  rm(list = setdiff(names(worker), "number"), envir = worker)
  NULL
}

# Answers an order from worker_entry(). It always replies, as the master waits.
# A reply that names no `worker` declines the order.
serve <- function(order) {
  reply <- list(token = order$token)
  # A process with no state has joined the cluster since the work began.
  if (
    identical(the$served, order$token) || is.null(order$worker %||% the$worker)
  ) {
    return(reply)
  }
  the$served <- order$token
  if (!is.null(order$worker)) {
    if (order$version != own_version()) {
      return(c(reply, absent = paste("it has version", own_version())))
    }
    if (!is.null(the$worker)) {
      clear_worker(the$worker)
    }
    the$worker <- new_worker(order$worker)
    reply$machine <- Sys.info()[["nodename"]]
  }
  keep <- function(restart) {
    function(condition) {
      reply$said <<- unique(c(reply$said, list(portable(condition))))
      invokeRestart(restart)
    }
  }
  outcome <- tryCatch(
    withCallingHandlers(
      list(value = perform(the$worker, order$task, order$arguments)),
      warning = keep("muffleWarning"),
      message = keep("muffleMessage")
    ),
    error = \(e) list(error = portable(e)),
    interrupt = function(e) {
      class <- condition_classes("cluster", "error")
      list(error = errorCondition("A worker was interrupted.", class = class))
    }
  )
  c(reply, outcome, list(worker = the$worker$number))
}

# Without its call, which may hold the data.
portable <- function(condition) {
  fields <- list(message = conditionMessage(condition), call = NULL)
  structure(fields, class = class(condition))
}

worker_threads <- function(given, local_rank) {
  as.integer(given %||% max(usable_cores() %/% (local_rank$count %||% 1), 1))
}
