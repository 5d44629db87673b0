/* Written by tools/document.R from the definitions of the ffi_* functions. */
/* clang-format off */
#ifndef STEINMC_FFI_ROUTINES_H
#define STEINMC_FFI_ROUTINES_H

#include <Rinternals.h>

SEXP ffi_parse_bugs(SEXP code);
SEXP ffi_evaluate_field_features(SEXP points, SEXP terms);
SEXP ffi_sum_control_variates(SEXP values);
SEXP ffi_cross_fit_features(SEXP features, SEXP responses, SEXP design, SEXP threads);
SEXP ffi_compute_column_medians(SEXP x);
SEXP ffi_thin_points(SEXP points, SEXP kernels, SEXP diagonal, SEXP point_count, SEXP threads, SEXP callback);
SEXP ffi_sum_witness_moments(SEXP points);
SEXP ffi_evaluate_witness_basis(SEXP position);
SEXP ffi_sum_variable_features(SEXP points, SEXP follows, SEXP threads);
SEXP ffi_compute_cross_gram(SEXP points, SEXP centres, SEXP threads);
SEXP ffi_sum_location_features(SEXP points, SEXP locations, SEXP kernels, SEXP threads);
SEXP ffi_bootstrap_statistics(SEXP grams, SEXP maxima, SEXP flip, SEXP replicates, SEXP seed);
SEXP ffi_limit_backend(SEXP limit);
SEXP ffi_stack_rows(SEXP chunks);
SEXP ffi_set_attributes(SEXP draws, SEXP attributes);
SEXP ffi_map_flows(SEXP flows, SEXP points, SEXP to_non_centred);
SEXP ffi_compute_jump_ratios(SEXP object, SEXP points, SEXP jumps, SEXP threads, SEXP callback);
SEXP ffi_sum_fluxes(SEXP entries, SEXP block_count, SEXP feature_count);
SEXP ffi_find_partners(SEXP features, SEXP start, SEXP end);
SEXP ffi_sum_pair_fluxes(SEXP features, SEXP pairs, SEXP block_count);
SEXP ffi_maximise_density(SEXP object, SEXP transform, SEXP starts, SEXP max_evaluations);
SEXP ffi_create_graph(void);
SEXP ffi_release_graph(SEXP handle);
SEXP ffi_emit_inputs(SEXP handle, SEXP input_count);
SEXP ffi_emit_formula(SEXP handle, SEXP formula, SEXP arguments);
SEXP ffi_emit_reduction(SEXP handle, SEXP name, SEXP values, SEXP row_count, SEXP cumulative);
SEXP ffi_emit_matrix_op(SEXP handle, SEXP name, SEXP dims, SEXP operands);
SEXP ffi_substitute_inputs(SEXP handle, SEXP values, SEXP inputs, SEXP targets);
SEXP ffi_find_ancestors(SEXP handle, SEXP values, SEXP inputs, SEXP targets);
SEXP ffi_find_descendants(SEXP handle, SEXP values, SEXP inputs);
SEXP ffi_compile_graph(SEXP handle, SEXP total, SEXP inputs);
SEXP ffi_sum_inputs(SEXP handle, SEXP model);
SEXP ffi_simulate_nodes(SEXP handle, SEXP values, SEXP inputs, SEXP points, SEXP central_mass, SEXP seeds);
SEXP ffi_average_squared_jumps(SEXP start, SEXP draws, SEXP low, SEXP high);
SEXP ffi_evaluate_marginal(SEXP object, SEXP x);
SEXP ffi_compute_quantiles(SEXP table, SEXP probabilities);
SEXP ffi_estimate_mixing(SEXP values, SEXP breaks, SEXP chain_lengths, SEXP lags, SEXP pairs, SEXP threads, SEXP progress);
SEXP ffi_move_points(SEXP object, SEXP score_target, SEXP stage, SEXP points, SEXP seed, SEXP threads);
SEXP ffi_update_scale(SEXP scale, SEXP acceptance, SEXP target_acceptance, SEXP gain);
SEXP ffi_merge_repeats(SEXP points);
SEXP ffi_count_majority_rows(SEXP points);
SEXP ffi_sum_segments(SEXP points);
SEXP ffi_multiply_matrices(SEXP a, SEXP b, SEXP transpose_a, SEXP threads);
SEXP ffi_compute_gram(SEXP x);
SEXP ffi_invert_cholesky(SEXP x);
SEXP ffi_measure_window(SEXP draws, SEXP scores, SEXP tolerance);
SEXP ffi_create_stream(SEXP seed, SEXP index);
SEXP ffi_draw_variates(SEXP bytes, SEXP kind, SEXP count, SEXP gamma_shape);
SEXP ffi_run_stages(SEXP object, SEXP stages, SEXP record, SEXP threads, SEXP reporter);
SEXP ffi_needs_r_callbacks(SEXP object);
SEXP ffi_simulate_grid_paths(SEXP grid, SEXP count, SEXP width, SEXP seed);
SEXP ffi_run_ensemble(SEXP plan, SEXP settings, SEXP threads, SEXP progress);
SEXP ffi_map_points(SEXP object, SEXP points, SEXP to_constrained);
SEXP ffi_unconstrain_score(SEXP object, SEXP x, SEXP score);
SEXP ffi_hash_structure(SEXP object);
SEXP ffi_compute_stein_matrix(SEXP points, SEXP kernels, SEXP threads, SEXP callback);
SEXP ffi_compute_block_sums(SEXP points, SEXP landmarks, SEXP kernels, SEXP threads, SEXP callback);
SEXP ffi_compute_particle_sums(SEXP points, SEXP kernels, SEXP with_gradient, SEXP threads);
SEXP ffi_run_markov_bootstrap(SEXP points, SEXP kernels, SEXP flip, SEXP replicates, SEXP seed, SEXP threads, SEXP callback);
SEXP ffi_has_compiled_score(SEXP address);
SEXP ffi_match_rows(SEXP x);
SEXP ffi_evaluate_rows(SEXP object, SEXP x, SEXP first, SEXP cursor, SEXP threads, SEXP reporter);
SEXP ffi_project_on_tangents(SEXP object, SEXP x, SEXP score);
SEXP ffi_compute_differences(SEXP object, SEXP x, SEXP detailed);
SEXP ffi_evaluate_point(SEXP object, SEXP u, SEXP with_score);
SEXP ffi_find_non_finite(SEXP x);
SEXP ffi_evaluate_reference(SEXP r_reference, SEXP r_space, SEXP points);
SEXP ffi_is_traced(SEXP value);
SEXP ffi_has_mask(SEXP value);
SEXP ffi_has_object(SEXP list);
SEXP ffi_has_only_constants(SEXP value);
SEXP ffi_get_node_ids(SEXP values);
SEXP ffi_replace_nodes(SEXP value);
SEXP ffi_insert_nodes(SEXP prototype, SEXP value);
SEXP ffi_summarise_columns(SEXP x);
SEXP ffi_compute_weighted_moments(SEXP x, SEXP weight);
SEXP ffi_sum_row_squares(SEXP x);
SEXP ffi_compute_cross_moments(SEXP a, SEXP b, SEXP threads);
SEXP ffi_transform_rows(SEXP x, SEXP rows, SEXP rotation, SEXP threads);
SEXP ffi_estimate_autocorrelation(SEXP x, SEXP chain_lengths, SEXP threads);
SEXP ffi_compute_wavelet_variances(SEXP x, SEXP stride, SEXP scales, SEXP threads);

#define EACH_ROUTINE(X) \
  X(ffi_parse_bugs, 1) \
  X(ffi_evaluate_field_features, 2) \
  X(ffi_sum_control_variates, 1) \
  X(ffi_cross_fit_features, 4) \
  X(ffi_compute_column_medians, 1) \
  X(ffi_thin_points, 6) \
  X(ffi_sum_witness_moments, 1) \
  X(ffi_evaluate_witness_basis, 1) \
  X(ffi_sum_variable_features, 3) \
  X(ffi_compute_cross_gram, 3) \
  X(ffi_sum_location_features, 4) \
  X(ffi_bootstrap_statistics, 5) \
  X(ffi_limit_backend, 1) \
  X(ffi_stack_rows, 1) \
  X(ffi_set_attributes, 2) \
  X(ffi_map_flows, 3) \
  X(ffi_compute_jump_ratios, 5) \
  X(ffi_sum_fluxes, 3) \
  X(ffi_find_partners, 3) \
  X(ffi_sum_pair_fluxes, 3) \
  X(ffi_maximise_density, 4) \
  X(ffi_create_graph, 0) \
  X(ffi_release_graph, 1) \
  X(ffi_emit_inputs, 2) \
  X(ffi_emit_formula, 3) \
  X(ffi_emit_reduction, 5) \
  X(ffi_emit_matrix_op, 4) \
  X(ffi_substitute_inputs, 4) \
  X(ffi_find_ancestors, 4) \
  X(ffi_find_descendants, 3) \
  X(ffi_compile_graph, 3) \
  X(ffi_sum_inputs, 2) \
  X(ffi_simulate_nodes, 6) \
  X(ffi_average_squared_jumps, 4) \
  X(ffi_evaluate_marginal, 2) \
  X(ffi_compute_quantiles, 2) \
  X(ffi_estimate_mixing, 7) \
  X(ffi_move_points, 6) \
  X(ffi_update_scale, 4) \
  X(ffi_merge_repeats, 1) \
  X(ffi_count_majority_rows, 1) \
  X(ffi_sum_segments, 1) \
  X(ffi_multiply_matrices, 4) \
  X(ffi_compute_gram, 1) \
  X(ffi_invert_cholesky, 1) \
  X(ffi_measure_window, 3) \
  X(ffi_create_stream, 2) \
  X(ffi_draw_variates, 4) \
  X(ffi_run_stages, 5) \
  X(ffi_needs_r_callbacks, 1) \
  X(ffi_simulate_grid_paths, 4) \
  X(ffi_run_ensemble, 4) \
  X(ffi_map_points, 3) \
  X(ffi_unconstrain_score, 3) \
  X(ffi_hash_structure, 1) \
  X(ffi_compute_stein_matrix, 4) \
  X(ffi_compute_block_sums, 5) \
  X(ffi_compute_particle_sums, 4) \
  X(ffi_run_markov_bootstrap, 7) \
  X(ffi_has_compiled_score, 1) \
  X(ffi_match_rows, 1) \
  X(ffi_evaluate_rows, 6) \
  X(ffi_project_on_tangents, 3) \
  X(ffi_compute_differences, 3) \
  X(ffi_evaluate_point, 3) \
  X(ffi_find_non_finite, 1) \
  X(ffi_evaluate_reference, 3) \
  X(ffi_is_traced, 1) \
  X(ffi_has_mask, 1) \
  X(ffi_has_object, 1) \
  X(ffi_has_only_constants, 1) \
  X(ffi_get_node_ids, 1) \
  X(ffi_replace_nodes, 1) \
  X(ffi_insert_nodes, 2) \
  X(ffi_summarise_columns, 1) \
  X(ffi_compute_weighted_moments, 2) \
  X(ffi_sum_row_squares, 1) \
  X(ffi_compute_cross_moments, 3) \
  X(ffi_transform_rows, 4) \
  X(ffi_estimate_autocorrelation, 3) \
  X(ffi_compute_wavelet_variances, 4)

#endif
