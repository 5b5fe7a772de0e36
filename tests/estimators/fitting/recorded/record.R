# Writes answers.json from panel.csv, which is simulated. In this folder, run: Rscript record.R
for (package in c("fixest", "sandwich", "survival", "logistf")) library(package, character.only = TRUE)
setFixest_notes(FALSE)
panel <- read.csv("panel.csv")
# fixest does not look for nested effects when the cluster is itself absorbed, so it is given a copy.
panel$firm_copy <- panel$firm
answers <- list()

record <- function(model, fit, covariance, statistics = NULL) {
  answers[[length(answers) + 1]] <<- Filter(length, list(
    model = Filter(length, model), estimate = as.list(coef(fit)), std_error = I(unname(sqrt(diag(covariance)))),
    statistics = Filter(length, statistics)
  ))
}
factors <- ssc(G.df = "conventional")
weights_of <- function(kind) if (nzchar(kind)) list(column = "weight", kind = kind)

least_squares <- function(formula, vcov = NULL, cluster = NULL, weights = "") {
  fit <- feols(
    as.formula(gsub("(firm|g):(d|year)", "\\1^\\2", formula)), panel, weights = if (nzchar(weights)) ~weight,
    vcov = if (length(cluster)) reformulate(sub("firm", "firm_copy", cluster)) else if (vcov == "classical") "iid" else "hetero",
    ssc = factors, fixef.rm = "singleton", fixef.tol = 1e-10
  )
  statistics <- list(n = nobs(fit))
  if (isTRUE(fit$is_iv)) {
    instruments <- function(stage) {
      wald(summary(stage, vcov = fit$summary_flags$vcov, ssc = factors), "^z[123]", print = FALSE)$stat
    }
    statistics$first_stage <- I(unname(sapply(fit$iv_first_stage, instruments)))
    if (identical(vcov, "classical") && is.null(fit$fixef_vars)) {
      statistics$endogeneity <- fit$iv_wh$stat
      # With weights, fixest's Sargan statistic comes out negative.
      statistics$overidentification <- if (is.list(fit$iv_sargan) && !nzchar(weights)) fit$iv_sargan$stat
    }
  } else {
    statistics <- c(statistics, list(
      r_squared = r2(fit, "r2")[[1]], adj_r_squared = r2(fit, "ar2")[[1]], within_r_squared = r2(fit, "wr2")[[1]],
      model_test = wald(fit, print = FALSE)$stat
    ))
    unweighted <- list(log_likelihood = logLik(fit)[[1]], aic = AIC(fit), bic = BIC(fit), sigma = sigma(fit))
    if (!nzchar(weights)) statistics <- c(statistics, unweighted)
  }
  model <- list(type = "ols", formula = formula, vcov = vcov, cluster = as.list(cluster), weights = weights_of(weights))
  record(model, fit, vcov(fit), statistics)
}

for (formula in c(
  "amount ~ x + z | firm", "amount ~ x + z | plant + year", "amount ~ x + z | worker + firm + g",
  "amount ~ x + z | firm:d + g:year", "amount ~ x + z | plant + firm",
  "amount ~ x | e1 ~ z1", "amount ~ x | e1 + e2 ~ z1 + z2 + z3", "amount ~ x | firm + year | e1 ~ z1 + z2"
)) {
  least_squares(formula, "classical")
  least_squares(formula, "classical", weights = "analytic")
  least_squares(formula, "robust", weights = "sampling")
  least_squares(formula, cluster = "firm")
  least_squares(formula, cluster = c("firm", "worker"), weights = "sampling")
}

for (vcov in c("hc0", "hc1", "hc2", "hc3")) {
  control <- glm.control(1e-14)
  fit <- glm(yes ~ x + z, quasibinomial, panel, weights = weight, control = control)
  model <- list(type = "logit", formula = "yes ~ x + z", vcov = vcov, weights = weights_of("sampling"))
  record(model, fit, vcovHC(fit, toupper(vcov)))
  formula <- "visits ~ x + z + offset(log(exposure))"
  fit <- glm(as.formula(formula), poisson, panel, control = control)
  statistics <- list(deviance = fit$deviance, null_deviance = fit$null.deviance, aic = AIC(fit), bic = BIC(fit))
  record(list(type = "poisson", formula = formula, vcov = vcov), fit, vcovHC(fit, toupper(vcov)), statistics)
}

model <- list(type = "clogit", formula = "chosen ~ x + z + offset(exposure)", group = "set")
fit <- clogit(chosen ~ x + z + offset(exposure) + strata(set), panel, method = "breslow")
record(model, fit, vcov(fit), list(log_likelihood = fit$loglik[2], model_test = 2 * diff(fit$loglik), aic = AIC(fit)))
fit <- clogit(chosen ~ x + z + offset(exposure) + strata(set), panel, method = "breslow", cluster = firm)
clusters <- length(unique(panel$firm))
record(c(model, list(cluster = list("firm"))), fit, vcov(fit) * clusters / (clusters - 1))

# `rare` separates the outcome. logistf inverts a penalised information, so the errors come from the plain one.
fit <- logistf(yes ~ x + rare, panel, pl = FALSE, control = logistf.control(xconv = 1e-10, gconv = 1e-10))
information <- crossprod(model.matrix(~ x + rare, panel) * sqrt(fit$predict * (1 - fit$predict)))
record(list(type = "logit", formula = "yes ~ x + rare", method = "firth"), fit, solve(information))

versions <- sapply(c("base", "fixest", "sandwich", "survival", "logistf"), function(name) format(packageVersion(name)))
as_json <- function(value) jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(10))
lines <- paste(sapply(answers, as_json), collapse = ",\n")
cat('{"versions": ', as_json(as.list(versions)), ', "answers": [\n', lines, "\n]}\n", sep = "", file = "answers.json")
