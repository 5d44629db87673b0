#' A target with independent coordinates
#'
#' Coordinate `j` is `scale[j]` times a draw of the marginal. These are the targets of optimal-scaling theory, and handy
#' test cases in any dimension. The marginal's bounds become the target's.
#'
#' @param marginal A [marginal()], its name, or a [marginal_density()].
#' @param dim Whole number of coordinates.
#' @param ... Must be empty.
#' @param scale Positive numeric vector of length 1 or `dim`.
#' @return A target: a list of class `steinmc_target`.
#' @family targets
#' @export
#' @examples
#' target_product("quartic", 10)
#' target_product(marginal("gamma", shape = 3), 3, scale = c(0.1, 1, 10))
target_product <- function(marginal, dim, ..., scale = 1) {
  check_dots_empty(...)
  check_supplied("marginal", "dim")
  marginal <- as_marginal(marginal)
  dim <- check_count(dim, max = 1e7)
  scale <- check_positives(scale)
  if (!length(scale) %in% c(1, dim)) abort_argument("scale", sprintf("of length 1 or %d", dim), scale)
  scale <- rep_len(scale, dim)
  approximation <- if (marginal$lower == -Inf && marginal$upper == Inf) {
    list(centre = scale * compute_quantiles(marginal, 0.5), sd = scale * compute_robust_sd(marginal))
  }
  declared <- new_declaration(scale * marginal$lower, scale * marginal$upper)
  layout <- build_product_layout(marginal, dim, scale)
  do.call(new_target, c("product", layout, list(declared = declared, normal_approximation = approximation)))
}

# The fields that C reads. It skips a pass over the coordinates when `shift` and `scale_factor` are absent.
build_product_layout <- function(marginal, dim, scale = 1) {
  standard <- marginal$location == 0 && all(scale * marginal$scale == 1)
  scale <- rep_len(scale, dim)
  c(list(marginal = marginal, dim = dim),
    if (!standard) list(shift = scale * marginal$location, scale_factor = scale * marginal$scale))
}

#' @export
print.steinmc_target_product <- function(x, ...) {
  x <- migrate_saved(x, "x")
  scales <- unique(signif(range(x$scale_factor %||% 1) / x$marginal$scale, 4))
  print_text(paste("Product target with", format_quantity(x$dim, "independent coordinate")))
  print_text(paste("Marginal:", format_marginal(x$marginal)),
             if (!identical(scales, 1)) paste("Scale:", paste(scales, collapse = " to ")), indent = 2)
  invisible(x)
}
