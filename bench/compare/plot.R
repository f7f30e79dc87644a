# Draws the times in bench/compare.R's CSVs from one machine, a panel a shape.
# A peer that ran more than once is shown at its median.
# Usage: Rscript bench/compare/plot.R PLOT.png|PLOT.svg CSV...

read_rows <- function(files) {
  rows <- do.call(rbind, lapply(files, read.csv, na.strings = ""))
  machines <- unique(rows$machine)
  if (length(machines) > 1) {
    listed <- paste(machines, collapse = "\n")
    stop("Give the CSVs of one machine. These are from:\n", listed)
  }
  rows <- rows[rows$status %in% c("ok", "over limit"), ]
  if (nrow(rows) == 0) {
    stop("The CSVs hold no times.")
  }
  cpu_only <- rows$peer %in% c("glm()", "rstanarm", "CmdStan")
  device <- ifelse(cpu_only, "cpu", rows$requested_device)
  rows$label <- sprintf("%s (%s)", rows$peer, toupper(device))
  rows
}

# One peer's point. If no run finished, it stands at the longest limit.
as_point <- function(runs) {
  finished <- runs[runs$status == "ok", ]
  over <- nrow(finished) == 0
  time <- if (over) max(runs$limit_seconds) else median(finished$seconds)
  data.frame(
    label = runs$label[[1]],
    # R's timer counts milliseconds, and a log axis has no zero.
    seconds = max(time, 0.001),
    over = over,
    disagrees = any(!finished$agrees, na.rm = TRUE)
  )
}

as_panel <- function(rows) {
  panel <- do.call(rbind, lapply(split(rows, rows$label), as_point))
  panel[order(panel$seconds, decreasing = TRUE), ]
}

plain <- function(x) {
  formatC(signif(x, 3), digits = 3, format = "fg", width = 1, big.mark = ",")
}

draw_panel <- function(panel, heading, limits) {
  y <- seq_len(nrow(panel))
  colour <- ifelse(startsWith(panel$label, "bayesgpu"), "#0072B2", "grey30")
  ticks <- 10^(-3:5)
  plot.new()
  plot.window(limits, c(0.4, nrow(panel) + 0.6), log = "x", yaxs = "i")
  abline(v = ticks, col = "grey92")
  segments(10^par("usr")[[1]], y, panel$seconds, y, col = "grey80", lty = 3)
  points(panel$seconds, y, pch = ifelse(panel$over, 1, 19), col = colour)
  times <- paste0(
    ifelse(panel$over, "stopped at ", ""),
    plain(panel$seconds),
    ifelse(panel$disagrees, " s, disagrees", " s")
  )
  text(panel$seconds, y, times, pos = 4, col = colour, cex = 0.9, xpd = NA)
  mtext(panel$label, 2, line = 0.3, at = y, las = 1, col = colour)
  axis(1, ticks, plain(ticks), col = "grey60", col.axis = "grey30")
  mtext(heading, line = 0.2, adj = 0, font = 2)
}

open_device <- function(path, width, height) {
  if (endsWith(path, ".svg")) {
    svg(path, width, height, pointsize = 10)
  } else {
    png(path, width, height, units = "in", res = 110, pointsize = 10)
  }
}

draw <- function(rows, path) {
  shapes <- split(rows, -rows$rows)
  panels <- lapply(shapes, as_panel)
  times <- unlist(lapply(panels, `[[`, "seconds"))
  # The right end leaves room for the slowest peer's figure.
  limits <- range(times) * c(0.7, 1.5 * (max(times) / min(times))^0.35)
  lines <- 1.15 * vapply(panels, nrow, 0) + 4
  open_device(path, width = 7.5, height = (sum(lines) + 5) / 6)
  on.exit(dev.off())
  layout(seq_along(panels), heights = lines)
  par(cex = 1, oma = c(1.5, 0, 3.5, 0), mgp = c(2, 0.5, 0), tcl = -0.3)
  labels <- max(strwidth(rows$label, "inches")) / par("csi")
  par(mar = c(2.2, labels + 1, 1.8, 1))
  for (i in seq_along(panels)) {
    first <- shapes[[i]][1, ]
    size <- format(first$rows, big.mark = ",", scientific = FALSE)
    heading <- sprintf("%s rows, %d predictors", size, first$columns)
    draw_panel(panels[[i]], heading, limits)
  }
  title <- "Logistic regression, 4 chains of 1,000 draws"
  mtext(title, line = 1.7, outer = TRUE, font = 2, cex = 1.2)
  mtext(rows$machine[[1]], line = 0.4, outer = TRUE)
  mtext("Seconds for the whole call, log scale", 1, line = 2)
}

arguments <- commandArgs(TRUE)
if (length(arguments) < 2 || !grepl("\\.(png|svg)$", arguments[[1]])) {
  stop("Usage: Rscript bench/compare/plot.R PLOT.png|PLOT.svg CSV...")
}
draw(read_rows(arguments[-1]), arguments[[1]])
