// The model that each sample opens with.

export const EXAMPLES = {
  "sample:keane": {
    type: "mlogit",
    outcome: "status",
    labels: { 1: "school", 2: "home", 3: "work" },
    regressors: { educ: "linear", exper: "with square", black: "linear" },
    where: "year == 87",
  },
  "sample:mroz": {
    type: "logit",
    outcome: "inlf",
    regressors: { kidslt6: "linear", kidsge6: "linear", age: "linear", educ: "linear", exper: "with square" },
  },
  "sample:football": { type: "logit", outcome: "picked", regressors: { national: "linear" } },
};
