# Formats effect sizes as findings.

format_basis <- function(basis) if (identical(basis, "at least")) "at least" else "about"

format_sd_ratio <- function(ratio, basis = "estimate") {
  size <- if (ratio > 2) {
    paste(format_count(signif(ratio, 2)), "times")
  } else if (ratio < 0.1) {
    paste(format_count(signif(1 / ratio, 2)), "times")
  } else {
    format_percent(ratio - 1)
  }
  paste(format_basis(basis), size, if (ratio > 1) "too wide" else "too narrow")
}

format_tails <- function(t) if (t > 0) "heavier tails and a sharper peak" else "lighter tails and a flatter peak"

# Two numbers, with the decimals that show their difference to two figures.
format_number_pair <- function(a, b) {
  decimals <- 1 - floor(log10(max(abs(a - b), if (is.na(b)) abs(a) / 100, 1e-15 * abs(a), 1e-300, na.rm = TRUE)))
  format(round(c(a, b), decimals) + 0, digits = 15, nsmall = min(max(decimals, 0), 15), trim = TRUE)
}

format_location_finding <- function(row, scale) {
  centres <- format_number_pair(row$centre, row$target_centre)
  beyond <- if (row$shift > 0) "or less" else "or more"
  target <- if (row$basis == "estimate") paste("about", centres[2]) else paste(centres[2], beyond)
  sprintf(
    "%s is too %s by %s %s standard deviations%s: it centres on %s, and the target on %s.", row$variable,
    if (row$shift > 0) "high" else "low", format_basis(row$basis), signif(abs(row$shift), 2), scale, centres[1], target
  )
}

format_spread_finding <- function(row, scale) {
  sprintf("%s is %s%s.", row$variable, format_sd_ratio(row$spread, row$basis), scale)
}

format_shape_finding <- function(row, scale) {
  how <- if (abs(row$tails) > abs(row$skew)) {
    paste("has", format_tails(row$tails))
  } else {
    paste("is more skewed to the", if (row$skew > 0) "right" else "left")
  }
  sprintf(
    "%s %s than the target%s, by %.1f standard errors.", row$variable, how, scale, max(abs(row$tails), abs(row$skew))
  )
}

# `size` orders the significant findings. A shape finding has size 0, and comes last.
new_finding <- function(kind, variable, p_value, text, size = 0, level = FALSE) {
  list2DF(list(kind = kind, variable = variable, p_value = p_value, text = text, size = size, level = level))
}

# A finding whose multiplicity-adjusted p-value is above this is reported only if there is no other.
finding_alpha <- 0.005

# Above this p-value, a printout calls no finding significant.
weak_finding_alpha <- 0.1

# A base name with more variables than this is treated as the levels of one group-level effect.
max_ungrouped_variables <- 5

is_group_level <- function(labels) {
  base_names <- get_base_names(labels)
  stats::ave(seq_along(base_names), base_names, FUN = length) > max_ungrouped_variables
}

# The three largest effects of a `kind`, or else the most significant, among group levels and among other variables.
# P-values have a Bonferroni correction. If over three levels of a group are significant, only the largest is listed.
build_variable_findings <- function(kind, format_finding, size, effects) {
  table <- effects$table
  p <- table[[paste0("p_", kind)]] * nrow(table)
  size <- rep_len(size, length(p))
  significant <- (p < finding_alpha) %in% TRUE
  base_names <- get_base_names(table$variable)
  level <- is_group_level(table$variable)
  flagged_counts <- stats::ave(as.double(significant), base_names, FUN = sum) * level
  ranked <- order(-size * (p < finding_alpha), p, na.last = NA)
  ranked <- ranked[flagged_counts[ranked] <= 3 | !duplicated(base_names[ranked])]
  lapply(unlist(lapply(split(ranked, level[ranked]), utils::head, 3)), function(j) {
    row <- lapply(table, `[[`, j)
    marginals <- effects$marginals
    text <- c(
      format_finding(row, format_scale(marginals$space, marginals$columns[j])),
      if (flagged_counts[j] > 3) {
        sprintf(
          "In all, %d of the %d in %s are out.", flagged_counts[j], sum(base_names == base_names[j]), base_names[j]
        )
      }
    )
    new_finding(kind, row$variable, p[j], paste(text, collapse = " "), size[j], level[j])
  })
}

all_variables_label <- "(all)"

build_common_findings <- function(effects) {
  table <- effects$table
  common <- effects$common
  spread_p <- compute_two_sided_p(common$log_spread / common$log_spread_se, effects$df)
  list(
    if (is_homogeneous(table$spread, table$spread_se) && spread_p <= min(table$p_spread) &&
          length(unique(table$basis)) == 1) {
      text <- paste0("Every variable is ", format_sd_ratio(exp(common$log_spread), table$basis[1]), ".")
      new_finding("spread", all_variables_label, spread_p, text, abs(common$log_spread))
    },
    if (is_homogeneous(table$tails, 1) && abs(common$tails) > max(abs(table$tails))) {
      text <- sprintf(
        "The variables have %s than the target, by %.1f standard errors.", format_tails(common$tails), abs(common$tails)
      )
      new_finding("shape", all_variables_label, compute_two_sided_p(common$tails, effects$df), text)
    }
  )
}

# Are the `estimates` consistent with one common value?
is_homogeneous <- function(estimates, se) {
  d <- length(estimates)
  se <- rep_len(se, d)
  deviations <- (estimates - stats::weighted.mean(estimates, 1 / se^2)) / pmax(se, stats::median(se))
  d > 1 && isTRUE(max(abs(deviations)) < stats::qnorm(0.002 / d, lower.tail = FALSE))
}

build_correlation_finding <- function(effects, draws, dependence, statistic_p) {
  coordinates <- effects$correlation$coordinates
  if (length(coordinates) < 2 || isTRUE(statistic_p > 0.05)) {
    return(NULL)
  }
  slopes <- effects$correlation$slopes
  implied <- sign(slopes + t(slopes)) * sqrt(pmin(pmax(slopes * t(slopes), 0), 1))
  observed <- if (is.null(draws$log_weight)) {
    dependence$covariance$correlation[coordinates, coordinates]
  } else {
    stats::cov.wt(draws$position[, coordinates], get_relative_weights(draws), cor = TRUE)$cor
  }
  pairs <- which(upper.tri(observed))
  apply_fisher_transform <- function(r) atanh(r[pairs] * (1 - 1e-12))
  t <- (apply_fisher_transform(observed) - apply_fisher_transform(implied)) *
    sqrt(dependence$ess * dependence$tau / dependence$pooled[["squares"]])
  pair <- pairs[which.max(abs(t))]
  if (length(pair) == 0) {
    return(NULL)
  }
  names <- draws$labels[coordinates[arrayInd(pair, dim(observed))]]
  values <- format_number_pair(observed[pair], implied[pair])
  new_finding(
    "correlation", toString(names), compute_two_sided_p(max(abs(t), na.rm = TRUE), effects$df) * length(pairs),
    sprintf("%s and %s have correlation %s, and in the target about %s.", names[1], names[2], values[1], values[2]),
    abs(observed[pair] - implied[pair]) / 2
  )
}

# A score tests its variable given the others, which does not determine the marginal effect size.
build_conditional_findings <- function(conditional, labels) {
  directions <- list(location = c("too high", "too low"), spread = c("too wide", "too narrow"))
  lapply(names(directions), function(kind) {
    t <- conditional[[kind]]$mean / conditional[[kind]]$se
    j <- which.max(abs(t))
    if (length(j) > 0) {
      new_finding(kind, labels[j], compute_two_sided_p(t[j], conditional$df) * length(t), sprintf(
        "%s is %s%s. The effect size cannot be estimated.", labels[j], directions[[kind]][1 + (t[j] > 0)],
        if (length(t) > 1) " for the values that the other variables take" else ""
      ))
    }
  })
}

# All candidate findings for the continuous variables.
build_continuous_findings <- function(effects, conditional, draws, dependence, components) {
  table <- effects$table
  findings <- do.call(rbind, c(
    build_variable_findings("location", format_location_finding, abs(table$shift), effects),
    build_variable_findings("spread", format_spread_finding, abs(log(table$spread)), effects),
    build_variable_findings("shape", format_shape_finding, 0, effects),
    build_common_findings(effects),
    list(build_correlation_finding(effects, draws, dependence, components["correlations"]))
  ))
  # A conditional finding has no effect size, so it displaces a marginal one only if it alone is significant.
  fallbacks <- do.call(rbind, build_conditional_findings(conditional, draws$labels))
  if (!any(findings$p_value < if (any(fallbacks$p_value < finding_alpha)) finding_alpha else weak_finding_alpha)) {
    findings <- rbind(findings, fallbacks)
  }
  # Shape features are marginal only if the dependence is right. Otherwise they can show a skew that is absent.
  coupled <- findings$variable[findings$kind == "correlation" & findings$p_value < finding_alpha]
  is_spurious <- findings$kind == "shape" & findings$variable %in% unlist(strsplit(as.character(coupled), ", "))
  findings <- findings[!is_spurious, ]
  # A finding that is common to all variables is not repeated for each.
  shared <- findings$kind[findings$variable == all_variables_label & findings$p_value < 0.01]
  if (!is.null(findings)) findings[findings$variable == all_variables_label | !findings$kind %in% shared, ]
}

# The significant findings, largest first; or else the one with the smallest p-value.
select_findings <- function(findings) {
  if (is.null(findings)) {
    return(NULL)
  }
  significant <- findings$p_value < finding_alpha
  ranked <- order(!significant, -findings$size * significant, findings$p_value)
  # Among single variables, population-level ones come first, but the largest effect is at worst third.
  single <- which(significant[ranked] & findings$size[ranked] > 0 & findings$variable[ranked] != all_variables_label &
                    findings$kind[ranked] %in% c("location", "spread"))
  rows <- ranked[single]
  leading <- rows[!findings$level[rows]]
  ranked[single] <- unique(c(utils::head(leading, 2), utils::head(rows, 1), utils::head(leading, 4), rows))
  findings <- findings[ranked, !names(findings) %in% c("size", "level")]
  findings$p_value <- pmin(1, findings$p_value)
  findings <- utils::head(findings, min(6, max(1, sum(significant))))
  rownames(findings) <- NULL
  findings
}
