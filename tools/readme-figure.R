#!/usr/bin/env Rscript
# Draws the README's picture from the README's own example. Run it with steinmc installed.

readme <- readLines("README.md")
first <- match("```r", readme)
example <- readme[(first + 1):(first + match("```", readme[-seq_len(first)]) - 1)]

dir.create("man/figures", showWarnings = FALSE)
png("man/figures/README-test.png", width = 900, height = 260, pointsize = 17)
source(exprs = parse(text = example), print.eval = TRUE)
invisible(dev.off())
