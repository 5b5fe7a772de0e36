// The kinds of model, what each needs from the form, and how its coefficients are read.

const NOT_POINTS = "not changes in probability: for those, read the marginal effects.";
const INDEX = `Coefficients move a latent index. They are ${NOT_POINTS}`;
const COUNT = "Coefficients are changes in the log of the expected count.";

export const TYPES = {
  ols: { name: "Linear (OLS)", title: "Linear regression", outcome: "quantity" },
  lpm: { name: "Linear probability", title: "Linear probability model", outcome: "binary" },
  logit: {
    name: "Logit",
    outcome: "binary",
    methods: ["firth", "nls"],
    reading: `Coefficients are changes in log odds, ${NOT_POINTS}`,
  },
  probit: { name: "Probit", outcome: "binary", methods: ["nls"], reading: INDEX },
  mlogit: {
    name: "Multinomial logit",
    outcome: "unordered",
    methods: ["firth"],
    reading: `Coefficients are changes in log odds against the base outcome, ${NOT_POINTS} Even the sign can differ.`,
  },
  clogit: {
    name: "Conditional logit",
    outcome: "choice",
    reading: `Coefficients are changes in the log odds of one alternative against another, ${NOT_POINTS}`,
  },
  ologit: { name: "Ordered logit", outcome: "ordered", reading: INDEX },
  oprobit: { name: "Ordered probit", outcome: "ordered", reading: INDEX },
  poisson: { name: "Poisson", title: "Poisson regression", outcome: "count", reading: COUNT },
  negbin: { name: "Negative binomial", title: "Negative binomial regression", outcome: "count", reading: COUNT },
};

export const OUTCOMES = {
  quantity: "A quantity",
  binary: "Yes or no",
  unordered: "One of several categories",
  ordered: "Ordered categories",
  count: "A count",
  choice: "A choice among rows",
};

export const METHODS = { firth: "Firth's penalised likelihood", nls: "Nonlinear least squares" };
