// Calls the server at the given URL through types generated from its schema, and prints what it found.
import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

type Schemas = components["schemas"];

const client = createClient<paths>({ baseUrl: process.argv[2] });

/** A result's type also admits the text of `?format=`, which is not asked for here. */
function json<Reply>({ data, error }: { data?: Reply | string; error?: Schemas["Problem"] }): Reply {
  if (data === undefined || typeof data === "string") throw new Error(error?.detail);
  return data;
}

const data = { won: [0, 0, 0, 1, 0, 1, 1, 1], home: [0, 0, 0, 0, 1, 1, 1, 1] };
const model: Schemas["Model"] = { type: "logit", formula: "won ~ home" };

const fit = json(await client.POST("/v1/fit", { body: { data, model } }));
const scored = json(await client.POST("/v1/predictions", { body: { model: fit.fitted, newdata: [{ home: 1 }] } }));
const refused = await client.POST("/v1/fit", { body: { data, model: { ...model, formula: "won ~ away" } } });

// @ts-expect-error The types know the kinds of model.
const misspelt: Schemas["Model"] = { ...model, type: "logti" };

const oddsRatio: number | null | undefined = fit.coefficients[1].ratio?.estimate;
const probability: number | null = scored.predictions[0].estimate[0];
console.log(JSON.stringify({ oddsRatio, probability, refusal: refused.error?.code }));
